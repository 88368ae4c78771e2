#pragma once

#include <bloomgrid/filter_info.h>

#include "router/core/names.h"

namespace bloomgrid::router {

// Sums up filters' statistics over the nodes. Used on one loop.
class Inspector {
 public:
  Inspector(Scheduler& scheduler, cluster::NodeLinks& links, Directory& directory, Names& names)
      : scheduler_(scheduler), links_(links), directory_(directory), names_(names) {}

  void describe(const std::string& name, StatsDepth depth, Instant deadline,
                Callback<FilterInfo> done, unsigned attempt = 0);
  // Every filter in order of name, from its counters alone.
  void list(Instant deadline, Callback<std::vector<FilterInfo>> done);

 private:
  // Yields none for a filter that the nodes do not hold whole: its binding is stale.
  using Infos = std::vector<std::optional<FilterInfo>>;
  void list_now(Instant deadline, Callback<std::vector<FilterInfo>> done);
  void measure(const std::vector<BindingPtr>& bindings, StatsDepth depth, Instant deadline,
               unsigned attempt, Callback<Infos> done);

  Scheduler& scheduler_;
  cluster::NodeLinks& links_;
  Directory& directory_;
  Names& names_;
  Turnstile listings_{scheduler_, 1};
};

}  // namespace bloomgrid::router
