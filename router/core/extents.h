#pragma once

#include "router/core/dispatcher.h"

namespace bloomgrid::router {

// Reads and writes filters' bits, an extent at a time. Extents travel as lookups and adds do, and
// have the same guarantees. Each call fails unless the name is still bound to the same filter. Used
// on one loop.
class Extents {
 public:
  Extents(Scheduler& scheduler, Names& names, Dispatcher& dispatcher)
      : names_(names), dispatcher_(dispatcher), reads_(scheduler, 16) {}

  // It has the bits of every add that was acknowledged before the call.
  void read(const cluster::Binding& filter, ExtentId id, Instant deadline, Callback<Extent> done);
  void read(const std::string& name, FilterId filter, ExtentId id, Instant deadline,
            Callback<Extent> done);
  // ORs it into a filter that is being loaded, durably on every replica.
  void write(const cluster::Binding& filter, Extent extent, Instant deadline, Callback<Ok> done);

 private:
  void submit(Operation operation, const cluster::Binding& filter, Extent extent, Instant deadline,
              Callback<Extent> done);

  Names& names_;
  Dispatcher& dispatcher_;
  Turnstile reads_;
};

}  // namespace bloomgrid::router
