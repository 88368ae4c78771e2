#include "tools/monitor/cluster_metrics.h"

#include <set>

#include "common/json/json.h"

namespace bloomgrid::tools {
namespace {

std::size_t count_under_replicated(const ClusterStatus& status, const cluster::SlotMap& map) {
  std::set<NodeId> working;
  for (const NodeStatus& node : status.nodes) {
    if (node.state != NodeState::kDown && node.state != NodeState::kFailing) {
      working.insert(NodeId{node.id});
    }
  }
  const auto works = [&](NodeId node) { return working.contains(node); };
  return std::ranges::count_if(map.slots, [&](const cluster::Slot& slot) {
    return std::ranges::count_if(slot.members, works) < map.replicas;
  });
}

}  // namespace

Exposition cluster_metrics(const ClusterStatus* status, const cluster::SlotMap* map) {
  Exposition out;
  const auto add_health = [&](const std::string& name, bool holds) {
    out.add("bloomgrid_cluster_health", "1 for this router's verdict.", holds, {{"state", name}});
  };
  for (const Health health : {Health::kHealthy, Health::kDegraded, Health::kUnavailable}) {
    add_health(name_of(health), status != nullptr && status->health == health);
  }
  add_health("unknown", status == nullptr);
  if (status == nullptr) return out;

  for (const NodeState state : {NodeState::kUp, NodeState::kCatchingUp, NodeState::kFailing,
                                NodeState::kDown, NodeState::kSpare}) {
    out.add("bloomgrid_cluster_nodes", "Nodes in each state.",
            std::ranges::count(status->nodes, state, &NodeStatus::state),
            {{"state", name_of(state)}});
  }
  out.add("bloomgrid_cluster_epoch", "Version of the slot map.", status->epoch);
  out.add("bloomgrid_cluster_replicas", "Copies wanted of each slot.", status->replicas);
  if (map != nullptr) {
    out.add("bloomgrid_cluster_under_replicated_slots",
            "Slots with fewer working in-sync replicas than wanted.",
            count_under_replicated(*status, *map));
  }
  const RebalanceProgress rebalance = status->rebalance.value_or(RebalanceProgress{});
  out.add("bloomgrid_cluster_rebalance_remaining_slots", "Slots that a rebalance has yet to move.",
          rebalance.slots_left);
  out.add("bloomgrid_cluster_rebalance_remaining_bytes", "Bytes that a rebalance has yet to copy.",
          rebalance.bytes_left);
  out.add("bloomgrid_cluster_rebalance_blocked", "1 while a rebalance cannot go on.",
          !rebalance.blocker.empty());
  return out;
}

}  // namespace bloomgrid::tools
