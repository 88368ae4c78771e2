#pragma once

#include <bloomgrid/overlap.h>

#include "router/core/staging.h"

namespace bloomgrid::router {

// Combines the bits of like filters, an extent at a time. A call takes as long as the filters' size
// needs, and fails if one step of it takes longer than `patience`. Used on one loop.
class Unions {
 public:
  Unions(Scheduler& scheduler, Names& names, Extents& extents, Staging& staging)
      : scheduler_(scheduler), names_(names), extents_(extents), staging_(staging) {}

  // Makes a filter with every key that the sources had acknowledged. That of one source is a copy,
  // and expires when it does. Fails with kInvalid if they are unlike or include the destination,
  // and with kFull if it would exceed their error rate. `request` is as in Staging; 0 asks for a
  // random one.
  void merge(FilterId request, const std::vector<std::string>& sources, const Destination& to,
             Duration patience, const Callback<Ok>& done);
  // Fails with kInvalid if they are unlike, have grown or have a window.
  void overlap(const std::string& first, const std::string& second, Duration patience,
               const Callback<Overlap>& done);

 private:
  using Sources = std::vector<BindingPtr>;
  class Walk;

  // Refuses the call if too many sources are in use, and counts these until it ends.
  template <typename T, typename Use>
  void use_sources(const std::vector<std::string>& names, Duration patience,
                   const Callback<T>& done, Use use);
  void find_alike(const std::vector<std::string>& names, Duration patience, Callback<Sources> done);
  void fill(const BindingPtr& staged, const Sources& sources, const Destination& to,
            Duration patience, const Callback<Ok>& done);

  Scheduler& scheduler_;
  Names& names_;
  Extents& extents_;
  Staging& staging_;
  std::size_t sources_in_use_ = 0;
};

}  // namespace bloomgrid::router
