#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "cluster/model/slot_map.h"

// Which nodes should hold each slot. The result depends on the arguments alone, and not on the
// order of `nodes`. Weights are at least 1. `current` has a power of two of slots, at most kSlots;
// they may be empty, have any number of nodes, and name nodes that are gone.
namespace bloomgrid::cluster {

// For each slot, its nodes, preferred primary first.
using Placement = std::vector<std::vector<NodeId>>;

// Gives every slot `replicas` of `nodes` (or all of them, if they are fewer), so that:
// - a slot's replicas are spread over the zones as evenly as can be;
// - each node is within 5% or one slot of its fair share (see fair_share.h);
// - at most 1.2 times as many replicas move as those two rules demand: none, if they hold already;
// - primaries follow the weights in the same way, as far as the slots that each node holds allow.
// Where that leaves a choice, a node gets slots that lie far apart and that give it many peers.
Placement balance_placement(std::span<const Registration> nodes, std::uint32_t replicas,
                            Placement current);

// The same, except that whatever `current` has on `nodes` stays where it is, primaries too.
Placement fill_placement(std::span<const Registration> nodes, std::uint32_t replicas,
                         Placement current);

}  // namespace bloomgrid::cluster
