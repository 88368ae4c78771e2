#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "cluster/model/rules.h"

namespace bloomgrid::sim {

struct Outcome {
  std::string violation;  // empty if there was none
  std::uint64_t trace_hash = 0;
  bool cut_short = false;  // the faults went beyond what is promised
};

// Draws a cluster, a workload and faults from `seed`, runs them, then lets the cluster heal.
Outcome run_seed(std::uint64_t seed, std::optional<cluster::Fence> waived = std::nullopt);

}  // namespace bloomgrid::sim
