#include "cluster/model/rebalance.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include "cluster/model/placement.h"
#include "common/base/units.h"

namespace bloomgrid::cluster {
namespace {

constexpr std::size_t kShortestId = 4;

[[noreturn]] void refuse(const std::string& blocker, ErrorCode code = ErrorCode::kInvalid) {
  throw Error(code, blocker);
}

Epoch next_epoch(const SlotMap& map) { return Epoch{raw(map.epoch) + 1}; }

// As the fullest of its members has it.
std::vector<std::uint64_t> slot_bytes(const SlotMap& map, const Reports& reports) {
  std::vector<std::uint64_t> bytes(map.slots.size());
  for (const auto& [node, report] : reports) {
    for (std::size_t index = 0; index < std::min(bytes.size(), report.slot_bytes.size()); ++index) {
      if (map.slots[index].has_member(node))
        bytes[index] = std::max(bytes[index], report.slot_bytes[index]);
    }
  }
  return bytes;
}

// Why a node cannot take part in a copy; empty if it can.
std::string hindrance(const NodeEntry& node, const Reports& reports) {
  const auto report = reports.find(node.id);
  if (report == reports.end()) return node.address + " is down";
  const std::string& trouble = report->second.disk_trouble.empty() ? report->second.copy_trouble
                                                                   : report->second.disk_trouble;
  return trouble.empty() ? "" : node.address + ": " + trouble;
}

template <typename Place, typename Eligible>
void place_on(SlotMap& map, Place place, std::uint32_t replicas, Eligible eligible) {
  std::vector<Registration> nodes;
  for (const NodeEntry& node : map.nodes) {
    if (node.weight > 0 && eligible(node)) nodes.push_back(node);
  }
  if (nodes.size() < replicas) {
    refuse(
        fmt::format("{} replicas need as many nodes, and {} would be left: add a node, or "
                    "lower the count with \"bloomgrid cluster rebalance --replicas\"",
                    replicas, nodes.size()));
  }
  Placement placement;
  for (const Slot& slot : map.slots) placement.push_back(slot.wanted);
  placement = place(nodes, replicas, std::move(placement));
  for (std::size_t index = 0; index < map.slots.size(); ++index)
    map.slots[index].wanted = placement[index];
}

bool has_usable_member(const SlotMap& map, std::size_t slot, const Reports& reports) {
  return std::ranges::any_of(map.slots[slot].members, [&](NodeId node) {
    return reports.contains(node) && !reports.at(node).distrusted[slot];
  });
}

std::uint32_t wanted_replicas(const SlotMap& map) {
  return map.rebalance ? map.rebalance->replicas : map.replicas;
}

// Adds the node's row to the plan. It frees a slot only after others have copied it, so it needs
// room for all that it has and all that it gains.
void account(const NodeEntry& node, const SlotMap& map, const Reports& reports,
             const std::vector<std::uint64_t>& bytes, RebalancePlan& plan) {
  RebalancePlan::Node row{.address = node.address, .weight = node.weight};
  const auto report = reports.find(node.id);
  std::uint32_t copies = 0;
  std::uint64_t needed = 0;
  for (std::size_t index = 0; index < map.slots.size(); ++index) {
    const Slot& slot = map.slots[index];
    if (slot.has_member(node.id)) {
      ++row.slots_before;
      row.bytes_before += bytes[index];
    }
    if (!slot.wants(node.id)) continue;
    ++row.slots_after;
    row.bytes_after += bytes[index];
    if (slot.has_member(node.id)) continue;
    ++copies;
    plan.bytes += bytes[index];
    const bool weighed = report != reports.end() && index < report->second.slot_bytes.size();
    needed += bytes[index] - std::min(bytes[index], weighed ? report->second.slot_bytes[index] : 0);
  }
  plan.copies += copies;
  plan.nodes.push_back(row);
  if (copies == 0) return;
  if (report == reports.end() || !report->second.disk_trouble.empty()) {
    refuse(hindrance(node, reports) + ", and would have to take slots: start it, or remove it");
  }
  const std::uint64_t free = report->second.memory_limit - report->second.memory_used;
  if (needed > free) {
    refuse(fmt::format("{} would need {} more memory, and has {} free", node.address,
                       format_bytes(needed), format_bytes(free)),
           ErrorCode::kNoMemory);
  }
}

}  // namespace

const NodeEntry& find_node(const SlotMap& map, std::string_view name) {
  const auto matches = [&](const NodeEntry& node) {
    return node.address == name ||
           (name.size() >= kShortestId && to_text(node.id).starts_with(name));
  };
  const auto count = std::ranges::count_if(map.nodes, matches);
  if (count == 0) refuse("no node has the id or address " + quote(name), ErrorCode::kNotFound);
  if (count > 1)
    refuse(fmt::format("{} could be any of {} nodes: give a whole id", quote(name), count));
  return *std::ranges::find_if(map.nodes, matches);
}

RebalancePlan plan_rebalance(SlotMap& map, const Reports& reports, const RebalanceSpec& spec) {
  if (spec.reweight) {
    if (spec.reweight->weight > limits::kNodeWeight)
      refuse(fmt::format("a weight may be at most {}", limits::kNodeWeight));
    const NodeId node = find_node(map, spec.reweight->node).id;
    std::ranges::find(map.nodes, node, &NodeEntry::id)->weight = spec.reweight->weight;
  }
  if (spec.replicas > limits::kReplicas)
    refuse(fmt::format("there may be at most {} replicas", limits::kReplicas));
  RebalancePlan plan{.replicas = spec.replicas == 0 ? wanted_replicas(map) : spec.replicas};
  // A node that is down keeps any share that it has, unless there are to be fewer replicas: that is
  // how a cluster does without it.
  const bool fewer = plan.replicas < wanted_replicas(map);
  place_on(map, balance_placement, plan.replicas, [&](const NodeEntry& node) {
    const auto wants = [&](const Slot& slot) { return slot.wants(node.id); };
    return reports.contains(node.id) || (!fewer && std::ranges::any_of(map.slots, wants));
  });
  const std::vector<std::uint64_t> bytes = slot_bytes(map, reports);
  for (const NodeEntry& node : map.nodes) account(node, map, reports, bytes, plan);
  std::ranges::sort(plan.nodes, {}, &RebalancePlan::Node::address);

  // A higher count takes effect once the copies exist, or adds would be refused for want of them.
  map.replicas = std::min(map.replicas, plan.replicas);
  if (map.rebalance || !std::ranges::all_of(map.slots, &Slot::settled)) {
    const std::uint64_t begun = map.rebalance ? map.rebalance->bytes : 0;
    map.rebalance = {plan.replicas, std::max(begun, plan.bytes), spec.bytes_per_second};
  }
  return plan;
}

void cancel_rebalance(SlotMap& map) {
  if (!map.rebalance) return;
  map.rebalance = {.replicas = map.replicas};
  for (Slot& slot : map.slots) {
    // Members that were wanted, other members, then what it takes to repair a missing replica.
    std::vector<NodeId> nodes = slot.wanted;
    for (const NodeId member : slot.members) {
      if (!slot.wants(member)) nodes.push_back(member);
    }
    std::stable_partition(nodes.begin(), nodes.end(),
                          [&](NodeId node) { return slot.has_member(node); });
    nodes.resize(std::min<std::size_t>(nodes.size(), map.replicas));
    slot.wanted = nodes;
  }
}

void remove_node(SlotMap& map, const Reports& reports, NodeId node) {
  const std::string address = map.find(node)->address;
  const auto involved = [&](const Slot& slot) { return slot.involves(node); };
  if (std::ranges::any_of(map.slots, involved)) {
    if (reports.contains(node))
      refuse(address + " still holds slots: drain it first", ErrorCode::kExists);
    place_on(map, fill_placement, wanted_replicas(map), [&](const NodeEntry& other) {
      const auto wants = [&](const Slot& slot) { return slot.wants(other.id); };
      return other.id != node &&
             (reports.contains(other.id) || std::ranges::any_of(map.slots, wants));
    });
  }
  for (std::size_t index = 0; index < map.slots.size(); ++index) {
    Slot& slot = map.slots[index];
    if (!involved(slot)) continue;
    const NodeId primary = slot.primary();
    if (std::erase(slot.members, node) > 0 && !has_usable_member(map, index, reports)) {
      refuse(address +
             " is in slots that have no live replica: start one, or give them up with "
             "\"bloomgrid cluster recover --accept-data-loss\"");
    }
    slot.joiner.reset();
    slot.epoch = next_epoch(map);
    if (slot.primary() != primary) slot.term = slot.epoch;
  }
  std::erase_if(map.nodes, [&](const NodeEntry& entry) { return entry.id == node; });
  map.removed.push_back(node);
}

SlotSet dead_slots(const SlotMap& map, const Reports& reports) {
  SlotSet dead;
  for (std::size_t index = 0; index < map.slots.size(); ++index)
    dead[index] = !has_usable_member(map, index, reports);
  return dead;
}

SlotSet doubtful_slots(const SlotMap& map, const Reports& reports) {
  const auto absent = [&](NodeId node) { return !reports.contains(node); };
  if (std::ranges::count_if(map.nodes, absent, &NodeEntry::id) < map.members_for_adds()) return {};
  return map.slots_where(
      [&](const Slot& slot) { return std::ranges::any_of(slot.holders(), absent); });
}

void give_up_slots(SlotMap& map, const Reports& reports, const SlotSet& slots) {
  if (slots.none()) return;
  SlotMap live = map;
  const auto answers = [&](const NodeEntry& node) {
    return node.weight > 0 && reports.contains(node.id);
  };
  if (std::ranges::none_of(map.nodes, answers))
    refuse("no node is running that could take the slots");
  place_on(live, fill_placement, 1, answers);
  for (std::size_t index = 0; index < map.slots.size(); ++index) {
    if (!slots[index]) continue;
    Slot& slot = map.slots[index];
    const NodeId heir = live.slots[index].wanted.front();
    if (!slot.wants(heir)) slot.wanted.front() = heir;
    slot = {{heir}, std::nullopt, slot.wanted, next_epoch(map), next_epoch(map), true};
  }
  map.has_lost_data = true;
}

std::optional<RebalanceProgress> judge_progress(const SlotMap& map, const Reports& reports) {
  if (!map.rebalance) return std::nullopt;
  RebalanceProgress progress{.bytes = map.rebalance->bytes};
  const std::vector<std::uint64_t> bytes = slot_bytes(map, reports);
  std::map<NodeId, std::uint64_t> joining;
  for (std::size_t index = 0; index < map.slots.size(); ++index) {
    const Slot& slot = map.slots[index];
    if (slot.settled()) continue;
    ++progress.slots_left;
    if (progress.blocker.empty()) progress.blocker = hindrance(*map.find(slot.primary()), reports);
    for (const NodeId node : slot.wanted) {
      if (slot.has_member(node)) continue;
      if (progress.blocker.empty()) progress.blocker = hindrance(*map.find(node), reports);
      const bool copied =
          slot.joiner == node && reports.contains(node) && reports.at(node).proven[index];
      if (!copied) (slot.joiner == node ? joining[node] : progress.bytes_left) += bytes[index];
    }
  }
  for (const auto& [node, total] : joining) {
    progress.bytes_left +=
        total - std::min(total, reports.contains(node) ? reports.at(node).bytes_copied : 0);
  }
  progress.bytes = std::max(progress.bytes, progress.bytes_left);
  return progress;
}

}  // namespace bloomgrid::cluster
