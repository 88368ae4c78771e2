#include "cluster/model/health.h"

#include <fmt/core.h>

#include "cluster/model/rebalance.h"

namespace bloomgrid::cluster {
namespace {

NodeStatus describe(const Registration& node, const SlotMap& map, const Reports& reports) {
  NodeStatus status{
      .id = raw(node.id), .address = node.address, .zone = node.zone, .weight = node.weight};
  const auto found = reports.find(node.id);
  const Report* report = found == reports.end() ? nullptr : &found->second;
  bool behind = false;
  bool old_copy = false;
  for (std::size_t index = 0; index < map.slots.size(); ++index) {
    const Slot& slot = map.slots[index];
    const bool in_sync = slot.has_member(node.id) && (report == nullptr || report->proven[index]);
    status.slots += in_sync ? 1 : 0;
    status.primaries += in_sync && slot.primary() == node.id ? 1 : 0;
    status.wanted_slots += slot.wants(node.id) ? 1 : 0;
    behind |= !in_sync && (slot.wants(node.id) || slot.has_member(node.id));
    old_copy |=
        report != nullptr && report->distrusted[index] && slot.members == std::vector{node.id};
  }
  if (report == nullptr) return status;

  status.memory_used = report->memory_used;
  status.memory_limit = report->memory_limit;
  status.disk_used = report->disk_used;
  status.version = report->version;
  if (old_copy || !report->disk_trouble.empty()) {
    status.state = NodeState::kFailing;
    status.detail = old_copy ? "its data folder is an old copy" : report->disk_trouble;
  } else if (behind) {
    status.state = NodeState::kCatchingUp;
    status.detail = report->copy_trouble;
  } else {
    status.state = status.slots == 0 ? NodeState::kSpare : NodeState::kUp;
  }
  return status;
}

std::string blame(const std::vector<NodeStatus>& nodes) {
  std::string causes;
  for (const NodeStatus& node : nodes) {
    const bool needed = node.slots + node.wanted_slots > 0;
    if (!needed || node.state == NodeState::kUp) continue;
    const char* state = node.state == NodeState::kDown      ? "down"
                        : node.state == NodeState::kFailing ? "failing"
                                                            : "catching up";
    causes += fmt::format("{} {} is {}", causes.empty() ? ":" : ",", node.address, state);
  }
  return causes;
}

}  // namespace

ClusterStatus judge_health(const SlotMap* map, std::span<const Registration> registered,
                           const Reports& reports) {
  const SlotMap none;
  const SlotMap& known = map == nullptr ? none : *map;
  ClusterStatus status{.epoch = raw(known.epoch), .replicas = map == nullptr ? 0 : map->replicas};
  for (const NodeEntry& node : known.nodes) status.nodes.push_back(describe(node, known, reports));
  for (const Registration& node : registered) {
    if (known.find(node.id) == nullptr && reports.contains(node.id) &&
        std::ranges::count(known.removed, node.id) == 0) {
      status.nodes.push_back(describe(node, known, reports));
    }
  }
  std::ranges::sort(status.nodes, {}, &NodeStatus::address);
  if (map == nullptr) {
    status.reason = std::ranges::any_of(registered, &Registration::cluster)
                        ? "etcd has lost the cluster: run \"bloomgrid cluster recover\""
                        : "the cluster is not initialised: run \"bloomgrid cluster init\"";
    return status;
  }
  status.rebalance = judge_progress(*map, reports);

  if (store_is_behind(*map, reports)) {
    status.reason = "etcd has gone back in time: run \"bloomgrid cluster recover\"";
    return status;
  }

  std::size_t dead = 0;
  std::size_t read_only = 0;
  std::size_t short_of_copies = 0;
  for (std::size_t index = 0; index < map->slots.size(); ++index) {
    std::size_t readable = 0;
    std::size_t writable = 0;
    for (const NodeId member : map->slots[index].members) {
      const auto report = reports.find(member);
      if (report == reports.end() || !report->second.proven[index]) continue;
      ++readable;
      writable += report->second.disk_trouble.empty() ? 1 : 0;
    }
    dead += readable == 0 ? 1 : 0;
    read_only += writable < map->members_for_adds() ? 1 : 0;
    short_of_copies += writable < map->replicas ? 1 : 0;
  }

  const auto conclude = [&](Health health, std::size_t slots, std::string_view what) {
    status.health = health;
    status.reason =
        fmt::format("{} of {} slots {}{}", slots, map->slots.size(), what, blame(status.nodes));
    return status;
  };
  if (dead > 0) return conclude(Health::kUnavailable, dead, "have no live in-sync replica");
  if (read_only > 0) {
    return conclude(Health::kUnavailable, read_only, "answer lookups but refuse adds");
  }
  if (short_of_copies > 0) return conclude(Health::kDegraded, short_of_copies, "lack a replica");
  return conclude(Health::kHealthy, map->slots.size(), "have every replica in sync");
}

}  // namespace bloomgrid::cluster
