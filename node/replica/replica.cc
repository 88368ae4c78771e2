#include "node/replica/replica.h"

namespace bloomgrid::node {

using cluster::Fence;
using cluster::Slot;

Roles::Roles(NodeId self, cluster::MapPtr slot_map) : map(std::move(slot_map)) {
  for (const cluster::NodeEntry& node : map->nodes) peers[node.id].node = &node;
  for (std::size_t index = 0; index < map->slots.size(); ++index) {
    const Slot& slot = map->slots[index];
    for (const NodeId node : slot.members) peers[node].member.set(index);
    for (const NodeId node : slot.holders()) peers[node].holds.set(index);
    leads[index] = slot.primary() == self;
    too_few[index] = slot.members.size() < map->members_for_adds();
  }
  holds = peers[self].holds;
  member = peers[self].member;
  peers.erase(self);
}

void Replica::adopt(const cluster::MapPtr& map) {
  const RolesPtr old = std::exchange(roles_, std::make_shared<const Roles>(self_, map));
  const Roles& roles = *roles_;
  quiesced_.slots &= roles.leads;  // the map that hands over the rest is still to come
  member_since_.resize(map->slots.size());
  for (std::size_t slot = 0; slot < map->slots.size(); ++slot) {
    if (!old || !old->member[slot]) member_since_[slot] = map->slots[slot].epoch;
  }

  if (!old) {
    if (!rules_.keeps(Fence::kMergeAfterStart)) proven_ = roles.member;
    if (!rules_.keeps(Fence::kWaitAfterStart)) return;
    // Whatever was pledged before the start is forgotten, so assume the most. Nobody can have been
    // removed from a cluster's first map.
    for (const auto& [id, peer] : roles.peers) {
      peers_[id].given = {roles.holds & peer.member, pledge_end(started_)};
    }
    if (map->epoch > Epoch{1}) debts_.push_back({{SlotSet().set(), pledge_end(started_)}});
    return;
  }

  proven_ &= provable(old->map->epoch);

  for (auto& [id, state] : peers_) {
    const auto peer = roles.peers.find(id);
    const bool listed = peer != roles.peers.end();
    const SlotSet removed = state.given.slots & ~(listed ? peer->second.member : SlotSet());
    const SlotSet left = state.given.slots & ~removed & ~roles.holds;
    if (removed.any()) debts_.push_back({{removed, state.given.until}, id, map->epoch});
    if (left.any()) debts_.push_back({{left, state.given.until}});
    state.given.slots &= ~(removed | left);
    state.held.slots &= roles.member & (listed ? peer->second.holds : SlotSet());
  }
  std::erase_if(peers_, [&](const auto& peer) { return !roles.peers.contains(peer.first); });
}

void Replica::prove(const SlotSet& slots, Epoch since) { proven_ |= slots & provable(since); }

SlotSet Replica::provable(Epoch since) const {
  if (!rules_.keeps(Fence::kRestartJoin)) return roles_->holds;
  const SlotSet same = roles_->map->slots_where([&](const Slot& it) { return it.epoch <= since; });
  const SlotSet lost = roles_->map->slots_where([](const Slot& it) { return it.lost; });
  return (roles_->member & ~lost) | (roles_->holds & same);
}

SlotSet Replica::answerable(Instant now) const {
  if (!roles_) return {};
  SlotSet slots = roles_->member & proven_;
  if (!rules_.keeps(Fence::kAnswerOnlyWithPledges)) return slots;
  for (const auto& [id, peer] : roles_->peers) {
    const auto state = peers_.find(id);
    const bool running = state != peers_.end() && now < state->second.held.until;
    slots &= ~peer.holds | (running ? state->second.held.slots : SlotSet());
  }
  return slots;
}

SlotSet Replica::waiting(Instant now) const {
  SlotSet slots;
  for (const Debt& debt : debts_) {
    if (now < debt.until) slots |= debt.slots;
  }
  return slots;
}

SlotSet Replica::superseded(Epoch epoch) const {
  if (roles_->map->epoch <= epoch) return {};
  return roles_->map->slots_where([&](const Slot& slot) { return slot.term > epoch; });
}

void Replica::check_source(const cluster::CopyScope& scope) const {
  // A joiner copies from this node alone. A restarted member merges from all the others.
  const auto unfit = [&] {
    const cluster::SlotMap& map = *roles_->map;
    return map.slots_where([&](const Slot& slot) { return slot.epoch > scope.epoch; }) |
           (map.slots_where([&](const Slot& slot) { return slot.joiner == scope.to; }) & ~proven_) |
           ~roles_->member;
  };
  const bool behind = epoch() < scope.epoch && rules_.keeps(Fence::kSourceKnowsMap);
  if (!roles_ || behind || (scope.slots & unfit()).any()) {
    throw Error(ErrorCode::kStale, "the source's view of the slots is another");
  }
}

Replica::Admission Replica::begin_add(Instant now) {
  Admission admission{.roles = roles_, .ticket = ++tickets_made_};
  tickets_.insert(admission.ticket);
  if (!roles_) return admission;
  admission.decidable = roles_->leads & proven_ & ~roles_->too_few;
  if (rules_.keeps(Fence::kWaitAfterRemoval)) admission.decidable &= ~waiting(now);
  if (now < quiesced_.until) admission.decidable &= ~quiesced_.slots;
  return admission;
}

std::uint64_t Replica::quiesce(const SlotSet& slots, Instant now) {
  if (now >= quiesced_.until) quiesced_.slots.reset();
  quiesced_ = {quiesced_.slots | slots, now + std::chrono::seconds(1)};
  return ++tickets_made_;
}

bool Replica::has_adds_before(std::uint64_t ticket) const {
  return !tickets_.empty() && *tickets_.begin() < ticket;
}

cluster::Pledge Replica::give_pledge(const cluster::Heartbeat& ask, Instant now) {
  if (!roles_) throw Error(ErrorCode::kStale, "the node has not read the slot map yet");
  hear_epoch(ask.from, ask.epoch, now);
  cluster::Pledge pledge{.epoch = epoch(),
                         .newer_map = ask.epoch < epoch() ? roles_->map : nullptr};
  if (const auto peer = roles_->peers.find(ask.from); peer != roles_->peers.end()) {
    const bool strict = rules_.keeps(Fence::kPledgeOnlyToMembers);
    pledge.slots = roles_->holds & (strict ? peer->second.member : peer->second.holds);
    peers_[ask.from].given = {pledge.slots, pledge_end(now)};
  }
  return pledge;
}

void Replica::take_pledge(NodeId peer, const cluster::Pledge& pledge, Instant asked, Instant now) {
  hear_epoch(peer, pledge.epoch, now);
  PeerState& state = peers_[peer];
  state.contact = {.heard = true, .silence = std::min(state.contact.silence, now - asked)};
  const Instant until = (rules_.keeps(Fence::kCountFromAsking) ? asked : now) + rules_.pledge;
  if (until < state.held.until) return;
  state.held = {pledge.slots, until};
  if (!rules_.keeps(Fence::kIgnoreOldPledges)) return;
  // The giver is let off a pledge once it hears that this node has seen itself removed.
  state.held.slots &= roles_->member;
  for (std::size_t slot = 0; pledge.epoch < epoch() && slot < member_since_.size(); ++slot) {
    if (pledge.epoch < member_since_[slot]) state.held.slots.reset(slot);
  }
}

void Replica::miss_heartbeat(NodeId peer) { peers_[peer].contact.heard = false; }

bool Replica::lacks_pledge(NodeId peer) const {
  const auto role = roles_->peers.find(peer);
  const auto state = peers_.find(peer);
  const SlotSet held = state == peers_.end() ? SlotSet() : state->second.held.slots;
  return role != roles_->peers.end() && (roles_->member & role->second.holds & ~held).any();
}

void Replica::add_silence(Duration elapsed) {
  for (const auto& [id, peer] : roles_->peers) {
    cluster::Contact& contact = peers_[id].contact;
    contact.silence += elapsed;
    if (contact.silence >= rules_.suspicion / 2) contact.heard = false;
  }
}

std::map<NodeId, cluster::Contact> Replica::contacts() const {
  std::map<NodeId, cluster::Contact> all;
  for (const auto& [id, state] : peers_) all[id] = state.contact;
  return all;
}

Instant Replica::pledge_end(Instant from) const {
  const int margin = rules_.keeps(Fence::kAllowForDrift) ? rules_.clock_drift_percent : 0;
  return from + rules_.pledge * (100 + margin) / 100;
}

void Replica::hear_epoch(NodeId peer, Epoch epoch, Instant now) {
  std::erase_if(debts_, [&](const Debt& debt) {
    return now >= debt.until || (debt.removed == peer && epoch >= debt.epoch);
  });
}

}  // namespace bloomgrid::node
