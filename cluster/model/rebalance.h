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

// Slots whose every member is absent or an old copy.
SlotSet dead_slots(const SlotMap& map, const Reports& reports);
// For a map that was found on the nodes: slots in which absent nodes may have gone on to
// acknowledge keys without the others, under maps that only they knew.
SlotSet doubtful_slots(const SlotMap& map, const Reports& reports);
// Gives each of the slots to a live node, to be filled with ones.
void give_up_slots(SlotMap& map, const Reports& reports, const SlotSet& slots);

std::optional<RebalanceProgress> judge_progress(const SlotMap& map, const Reports& reports);

}  // namespace bloomgrid::cluster
