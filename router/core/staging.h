#pragma once

#include "router/core/extents.h"

namespace bloomgrid::router {

// The name that a new filter is to have once it is whole.
struct Destination {
  std::string name;
  bool replace = false;  // a filter that has it; else fail with kExists
  cluster::Lifetime lifetime;
  std::optional<FilterId> replace_only;  // as in a Renaming
};

// Builds a filter under a hidden name, and gives it its own at one stroke. One that is left half
// built expires within half a minute. Used on one loop.
class Staging {
 public:
  Staging(Scheduler& scheduler, Names& names, Extents& extents)
      : scheduler_(scheduler), names_(names), extents_(extents) {}

  // Calls with one `request`, a random number, yield the same filter. That is no longer staged if
  // an earlier one has been published.
  void begin(FilterId request, const FilterPlan& plan, const Hashing& hashing,
             const Destination& to, Instant deadline, Callback<BindingPtr> done);
  // Keeps it from expiring, and merges the extent, if any.
  void write(const std::string& name, std::optional<Extent> extent, Instant deadline,
             Callback<Ok> done);
  void publish(const std::string& name, FilterId id, const Destination& to, Instant deadline,
               Callback<Ok> done);
  void discard(const std::string& name, Instant deadline, Callback<Ok> done);

 private:
  void find(const std::string& name, Instant deadline, Callback<BindingPtr> done);

  Scheduler& scheduler_;
  Names& names_;
  Extents& extents_;
};

}  // namespace bloomgrid::router
