#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/model/slot_map.h"

// Which nodes should hold each slot: weighted consistent hashing with bounded load.
namespace bloomgrid::cluster {

// For each slot, its nodes, preferred primary first.
using Placement = std::vector<std::vector<NodeId>>;

// Gives every slot `replicas` of `nodes` (or all of them, if they are fewer), in distinct zones
// where that can be, each node's share following its weight. Whatever `current` has on those nodes
// stays where it is.
Placement fill_placement(std::span<const Registration> nodes, std::uint32_t replicas,
                         Placement current);

}  // namespace bloomgrid::cluster
