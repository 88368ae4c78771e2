#pragma once

#include <bloomgrid/cluster_change.h>

#include "cluster/model/next_step.h"

// What operators' orders do to a map, as pure functions. They say where slots are wanted, and the
// controller gets them there. Each throws kInvalid or kNoMemory, naming the blocker; none raises
// the map's epoch. Reports must have their slots' bytes.
namespace bloomgrid::cluster {

// By its id, a unique start of that, or its address.
const NodeEntry& find_node(const SlotMap& map, std::string_view name);

RebalancePlan plan_rebalance(SlotMap& map, const Reports& reports, const RebalanceSpec& spec);
void cancel_rebalance(SlotMap& map);
// Of a node that is drained, or down.
void remove_node(SlotMap& map, const Reports& reports, NodeId node);
// Gives each slot that has no usable member to a live node, to be filled with ones. Returns them.
SlotSet give_up_dead_slots(SlotMap& map, const Reports& reports);

std::optional<RebalanceProgress> judge_progress(const SlotMap& map, const Reports& reports);

}  // namespace bloomgrid::cluster
