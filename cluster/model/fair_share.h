#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "cluster/model/slot_map.h"

namespace bloomgrid::cluster {

// What zones and weights ask of a placement. Nodes are known by their index in the list given.
struct FairShares {
  // How many of any one slot's replicas a zone holds when they are spread as evenly as can be.
  struct Zone {
    std::size_t fewest = 0;
    std::size_t most = 0;  // `fewest` or one more
  };

  std::size_t slots = 0;
  std::size_t replicas = 0;  // at most one a node
  std::vector<Zone> zones;
  std::vector<std::size_t> zone_of;  // by node
  // By node, in slots: in proportion to weight, except that a node holds a slot at most once and a
  // zone keeps to its limits.
  std::vector<double> share;
};

// Throws kInvalid if a node has no weight.
FairShares fair_shares(std::span<const Registration> nodes, std::uint32_t replicas,
                       std::size_t slots);

}  // namespace bloomgrid::cluster
