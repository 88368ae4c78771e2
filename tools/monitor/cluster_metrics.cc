#include "tools/monitor/cluster_metrics.h"

#include <set>

namespace bloomgrid::tools {
namespace {

// In the order of Health, and of NodeState.
constexpr std::array kHealthNames = {"healthy", "degraded", "unavailable", "unknown"};
constexpr std::array kStateNames = {"up", "catching_up", "failing", "down", "spare"};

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
  const std::size_t health =
      status == nullptr ? kHealthNames.size() - 1 : static_cast<std::size_t>(status->health);
  for (std::size_t index = 0; index < kHealthNames.size(); ++index) {
    out.add("bloomgrid_cluster_health", "1 for this router's verdict.", index == health,
            {{"state", kHealthNames[index]}});
  }
  if (status == nullptr) return out;

  for (std::size_t index = 0; index < kStateNames.size(); ++index) {
    out.add("bloomgrid_cluster_nodes", "Nodes in each state.",
            std::ranges::count(status->nodes, static_cast<NodeState>(index), &NodeStatus::state),
            {{"state", kStateNames[index]}});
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
