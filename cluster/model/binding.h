#pragma once

#include <bloomgrid/hashing.h>

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/ids.h"
#include "common/filter/plan.h"

namespace bloomgrid::cluster {

// A catalog entry: the filter that a name stands for.
struct Binding {
  std::string name;
  FilterId id{};  // 0 while the filter is being dropped
  FilterPlan plan;
  Hashing hashing;
  // An intent is recorded before any node hears of it. Until the nodes have dropped `retiring`
  // and opened `id`, the binding is pending: nobody uses it, and anybody may finish it.
  bool pending = false;
  std::vector<FilterId> retiring;  // each starts at the same slot as `id`
  std::uint32_t lost_partitions = 0;
};

}  // namespace bloomgrid::cluster
