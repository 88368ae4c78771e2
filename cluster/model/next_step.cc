#include "cluster/model/next_step.h"

#include <fmt/core.h>

#include <set>
#include <tuple>

#include "cluster/model/placement.h"

namespace bloomgrid::cluster {
namespace {

// What the reports say about each node.
class Evidence {
 public:
  Evidence(const Reports& reports, const Rules& rules) : reports_(reports) {
    for (const auto& [node, report] : reports) {
      for (const auto& [peer, contact] : report.peers) {
        if (contact.silence < rules.suspicion) continue;
        cut_off_[node].insert(peer);
        cut_off_[peer].insert(node);
      }
    }
  }

  [[nodiscard]] const Report* report(NodeId node) const {
    const auto found = reports_.find(node);
    return found == reports_.end() ? nullptr : &found->second;
  }
  [[nodiscard]] bool answers(NodeId node) const { return reports_.contains(node); }
  [[nodiscard]] bool sound(NodeId node) const {
    return answers(node) && report(node)->disk_trouble.empty();
  }
  [[nodiscard]] bool leaving(NodeId node) const { return answers(node) && report(node)->leaving; }
  [[nodiscard]] bool proven(NodeId node, std::size_t slot) const {
    return answers(node) && report(node)->proven[slot];
  }
  [[nodiscard]] bool knows(NodeId node, Epoch epoch) const {
    return answers(node) && report(node)->epoch >= epoch;
  }
  [[nodiscard]] bool waiting(NodeId node, std::size_t slot) const {
    return !answers(node) || report(node)->waiting[slot];
  }
  [[nodiscard]] bool hears(NodeId node, NodeId peer) const {
    if (!answers(node)) return false;
    const auto contact = report(node)->peers.find(peer);
    return contact != report(node)->peers.end() && contact->second.heard;
  }
  // Either has complained of the other.
  [[nodiscard]] bool cut_off(NodeId node, NodeId peer) const {
    const auto found = cut_off_.find(node);
    return found != cut_off_.end() && found->second.contains(peer);
  }
  [[nodiscard]] std::size_t complaints(NodeId node) const {
    const auto found = cut_off_.find(node);
    return found == cut_off_.end() ? 0 : found->second.size();
  }
  // Nobody hears the node, and somebody has not for `limit`.
  [[nodiscard]] bool away(NodeId node, Duration limit) const {
    bool long_enough = false;
    for (const auto& [other, report] : reports_) {
      if (other == node || hears(other, node)) return false;
      const auto contact = report.peers.find(node);
      long_enough |= contact != report.peers.end() && contact->second.silence >= limit;
    }
    return long_enough;
  }

 private:
  const Reports& reports_;
  std::map<NodeId, std::set<NodeId>> cut_off_;
};

// Another node answers at its address: its folder was wiped or found damaged.
bool succeeded(const SlotMap& map, const NodeEntry& node, const Evidence& evidence) {
  return !evidence.answers(node.id) && std::ranges::any_of(map.nodes, [&](const NodeEntry& other) {
    return other.address == node.address && evidence.answers(other.id);
  });
}

// Decides for one slot. Each rule returns true if it has changed the slot.
class SlotStep {
 public:
  SlotStep(const SlotMap& map, std::size_t index, Slot& slot, const Evidence& evidence,
           const Rules& rules)
      : map_(map), index_(index), slot_(slot), evidence_(evidence), rules_(rules) {}

  // Takes the most urgent step, if there is one.
  bool take() {
    if (slot_.lost) {
      slot_.lost = !evidence_.knows(slot_.primary(), slot_.epoch) || !ready(slot_.primary());
      return !slot_.lost;
    }
    const NodeId primary = slot_.primary();
    bool changed = drop_suspects();
    changed |= drop_leavers();
    changed |= replace_unready_primary(slot_.primary() != primary);
    if (slot_.joiner && !slot_.wants(*slot_.joiner)) {
      slot_.joiner.reset();
      return true;
    }
    if (changed || slot_.joiner) return changed || promote_joiner();
    return add_joiner() || remove_unwanted() || hand_over();
  }

 private:
  bool drop_suspects() {
    bool changed = false;
    while (const std::optional<NodeId> node = worst_suspect()) {
      if (node == slot_.joiner) slot_.joiner.reset();
      std::erase(slot_.members, *node);
      changed = true;
    }
    return changed;
  }

  // A node that is about to stop first hands over, then leaves where enough members stay.
  bool drop_leavers() {
    const auto leaving = [&](NodeId node) { return evidence_.leaving(node); };
    const bool joiner_left = slot_.joiner && leaving(*slot_.joiner);
    if (joiner_left) slot_.joiner.reset();
    const auto staying = std::ranges::count_if(slot_.members, [&](NodeId it) { return ready(it); });
    const bool may_leave = !leaving(slot_.primary()) && staying >= map_.members_for_adds();
    return (may_leave && std::erase_if(slot_.members, leaving) > 0) || joiner_left;
  }

  // A primary that has just restarted takes no adds until it has merged.
  bool replace_unready_primary(bool just_chosen) {
    if (ready(slot_.primary()) || !(just_chosen || evidence_.answers(slot_.primary())))
      return false;
    const auto other =
        std::ranges::find_if(slot_.members, [&](NodeId node) { return ready(node); });
    return other != slot_.members.end() && make_primary(*other);
  }

  bool promote_joiner() {
    const auto agrees = [&](NodeId member) {
      return (evidence_.knows(member, slot_.epoch) || !rules_.keeps(Fence::kMembersKnowJoiner)) &&
             (!evidence_.answers(member) || !evidence_.waiting(member, index_) ||
              !rules_.keeps(Fence::kWaitBeforePromotion));
    };
    if (!slot_.joiner || !evidence_.knows(*slot_.joiner, slot_.epoch) ||
        !evidence_.proven(*slot_.joiner, index_) || !std::ranges::all_of(slot_.members, agrees)) {
      return false;
    }
    slot_.members.push_back(*std::exchange(slot_.joiner, std::nullopt));
    return true;
  }

  // A joiner that cannot be reached would hold up the slot's adds, so all must hear it first.
  bool add_joiner() {
    if (!ready(slot_.primary())) return false;
    for (const NodeId node : slot_.wanted) {
      const auto in_touch = [&](NodeId member) {
        return evidence_.hears(member, node) && evidence_.hears(node, member);
      };
      if (!slot_.has_member(node) && evidence_.sound(node) && !evidence_.leaving(node) &&
          std::ranges::all_of(slot_.members, in_touch)) {
        slot_.joiner = node;
        return true;
      }
    }
    return false;
  }

  bool hand_over() {
    const NodeId preferred = slot_.wanted.front();
    return slot_.has_member(preferred) && ready(preferred) &&
           evidence_.knows(preferred, slot_.epoch) && !evidence_.waiting(preferred, index_) &&
           make_primary(preferred);
  }

  bool remove_unwanted() {
    const auto settled = [&](NodeId node) {
      return slot_.has_member(node) && ready(node) && evidence_.knows(node, slot_.epoch);
    };
    return slot_.wants(slot_.primary()) && std::ranges::all_of(slot_.wanted, settled) &&
           std::erase_if(slot_.members, [&](NodeId node) { return !slot_.wants(node); }) > 0;
  }

  [[nodiscard]] bool ready(NodeId node) const {
    return evidence_.sound(node) && evidence_.proven(node, index_) && !evidence_.leaving(node);
  }

  bool make_primary(NodeId node) {
    const auto place = std::ranges::find(slot_.members, node);
    std::iter_swap(slot_.members.begin(), place);
    return place != slot_.members.begin();
  }

  // Of two that cannot hear each other, one must go. Every slot ranks them alike, so that the
  // same one goes from all.
  [[nodiscard]] std::optional<NodeId> worst_suspect() const {
    const std::vector<NodeId> holders = slot_.holders();
    const auto rank = [&](NodeId node) {
      return std::tuple(!evidence_.answers(node), node == slot_.joiner, evidence_.complaints(node),
                        node);
    };
    std::optional<NodeId> worst;
    for (const NodeId node : holders) {
      const auto loses_to = [&](NodeId other) {
        return evidence_.cut_off(node, other) &&
               (rank(node) > rank(other) || (evidence_.answers(other) && !can_spare(other)));
      };
      const bool failing = evidence_.answers(node) && !evidence_.sound(node) &&
                           (node == slot_.joiner || sound_members() >= map_.members_for_adds());
      const bool suspect = failing || std::ranges::any_of(holders, loses_to);
      if (suspect && can_spare(node) && (!worst || rank(node) > rank(*worst))) worst = node;
    }
    return worst;
  }

  // A member that has restarted may have lost keys. It must not be left as the only one, unless the
  // other's copy is gone for good.
  [[nodiscard]] bool can_spare(NodeId node) const {
    std::size_t others_answering = 0;
    for (const NodeId other : slot_.members) {
      if (other == node || !evidence_.answers(other)) continue;
      if (evidence_.proven(other, index_) || !rules_.keeps(Fence::kKeepProvenMember)) return true;
      ++others_answering;
    }
    return node == slot_.joiner ||
           others_answering >= (succeeded(map_, *map_.find(node), evidence_) ? 1 : 2);
  }

  [[nodiscard]] std::size_t sound_members() const {
    return std::ranges::count_if(slot_.members, [&](NodeId node) { return evidence_.sound(node); });
  }

  const SlotMap& map_;
  std::size_t index_;
  Slot& slot_;
  const Evidence& evidence_;
  const Rules& rules_;
};

// Moves the places of nodes that are not coming back to live ones, where there are enough.
void replace_lost_nodes(SlotMap& map, const Evidence& evidence) {
  std::vector<Registration> staying;
  std::set<NodeId> lost;
  for (const NodeEntry& node : map.nodes) {
    if (succeeded(map, node, evidence) || evidence.away(node.id, map.replace_after)) {
      lost.insert(node.id);
    } else if (node.weight > 0) {
      staying.push_back(node);
    }
  }
  // A lost node that is still a member is the slot's last: there is nothing to copy from.
  const auto replaceable = [&](const Slot& slot) {
    return std::ranges::any_of(
        slot.wanted, [&](NodeId node) { return lost.contains(node) && !slot.has_member(node); });
  };
  const std::uint32_t replicas = map.rebalance ? map.rebalance->replicas : map.replicas;
  if (staying.size() < replicas || std::ranges::none_of(map.slots, replaceable)) return;

  Placement placement;
  for (const Slot& slot : map.slots) placement.push_back(slot.wanted);
  placement = fill_placement(staying, replicas, std::move(placement));
  for (std::size_t index = 0; index < map.slots.size(); ++index) {
    if (replaceable(map.slots[index])) map.slots[index].wanted = placement[index];
  }
}

void forget_succeeded_nodes(SlotMap& map, const Evidence& evidence) {
  std::vector<NodeEntry> kept;
  for (const NodeEntry& node : map.nodes) {
    const auto involves = [&](const Slot& slot) { return slot.involves(node.id); };
    if (!succeeded(map, node, evidence) || std::ranges::any_of(map.slots, involves)) {
      kept.push_back(node);
    }
  }
  map.nodes = std::move(kept);
}

}  // namespace

SlotMap first_map(std::span<const Registration> nodes, const ClusterSpec& spec,
                  std::uint32_t slots) {
  if (nodes.empty()) throw Error(ErrorCode::kInvalid, "no node is running: start the nodes first");
  if (spec.replicas > nodes.size()) {
    throw Error(ErrorCode::kInvalid, fmt::format("{} replicas need as many nodes, and {} answer",
                                                 spec.replicas, nodes.size()));
  }
  const auto usual = static_cast<std::uint32_t>(std::min<std::size_t>(3, nodes.size()));
  SlotMap map{.epoch = Epoch{1},
              .replicas = spec.replicas == 0 ? usual : spec.replicas,
              .replace_after = spec.replace_after};
  for (const Registration& node : nodes) {
    if (node.cluster != 0) {
      throw Error(ErrorCode::kInvalid,
                  fmt::format("the node at {} holds another cluster's data", node.address));
    }
    map.nodes.push_back({node});
  }
  for (const auto& held : fill_placement(nodes, map.replicas, Placement(slots))) {
    map.slots.push_back({.members = held, .wanted = held, .epoch = map.epoch, .term = map.epoch});
  }
  return map;
}

void enter_nodes(SlotMap& map, std::span<const Registration> registered, const Reports& reports) {
  for (const Registration& node : registered) {
    const auto entry = std::ranges::find(map.nodes, node.id, &NodeEntry::id);
    if (entry != map.nodes.end()) {
      entry->address = node.address;
      entry->zone = node.zone;
    } else if (reports.contains(node.id) && std::ranges::count(map.removed, node.id) == 0 &&
               (node.cluster == 0 || node.cluster == map.cluster)) {
      map.nodes.push_back({node});
    }
  }
}

bool store_is_behind(const SlotMap& map, const Reports& reports) {
  return std::ranges::any_of(reports, [&](const auto& it) { return it.second.epoch > map.epoch; });
}

std::optional<Step> next_step(const SlotMap& map, std::span<const Registration> registered,
                              const Reports& reports, const Rules& rules) {
  if (store_is_behind(map, reports)) return std::nullopt;
  const Evidence evidence(reports, rules);
  const Epoch epoch{raw(map.epoch) + 1};
  Step step{.map = map};
  enter_nodes(step.map, registered, reports);
  replace_lost_nodes(step.map, evidence);
  forget_succeeded_nodes(step.map, evidence);

  for (std::size_t index = 0; index < map.slots.size(); ++index) {
    Slot& slot = step.map.slots[index];
    const NodeId primary = slot.primary();
    if (!SlotStep(map, index, slot, evidence, rules).take()) continue;
    slot.epoch = epoch;
    if (slot.primary() == primary) continue;
    slot.term = epoch;
    if (slot.has_member(primary)) step.handovers[primary].set(index);
  }
  if (step.map.rebalance && std::ranges::all_of(step.map.slots, &Slot::settled)) {
    step.map.replicas = std::exchange(step.map.rebalance, std::nullopt)->replicas;
  }
  if (step.map == map) return std::nullopt;

  step.map.epoch = epoch;
  for (NodeEntry& node : step.map.nodes) {
    // A node that has not seen this map has not yet compared itself with the progress in it.
    if (evidence.knows(node.id, map.epoch)) node.progress = evidence.report(node.id)->progress;
  }
  return step;
}

}  // namespace bloomgrid::cluster
