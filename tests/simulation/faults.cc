#include "tests/simulation/faults.h"

namespace bloomgrid::sim {

Faults::Faults(Grid& grid)
    : grid_(grid), timeline_(grid.timeline), longest_gap_(timeline_.between(500ms, 4s)) {
  static constexpr std::array kStrikes = {&Faults::crash,
                                          &Faults::crash_many,
                                          &Faults::pause,
                                          &Faults::isolate,
                                          &Faults::cut_link,
                                          &Faults::stall_messages,
                                          &Faults::cut_store,
                                          &Faults::spoil_weather,
                                          &Faults::revoke_leases,
                                          &Faults::spoil_disk,
                                          &Faults::wipe,
                                          &Faults::restore_copy,
                                          &Faults::move_slot,
                                          &Faults::move_slots_often,
                                          &Faults::keep_maps_from_node};
  for (int count = 2 + timeline_.below(10); count > 0; --count) {
    strikes_.push_back(timeline_.any_of(kStrikes));
  }
  for (Party node = 0; node < grid_.setup.nodes; ++node) copies_[node] = grid_.folder(node);
  grid_.store.hint_loss_percent = 50 * timeline_.below(3);
  grid_.on_change = [this, eagerness = 15 * timeline_.below(4)] {
    beyond_promises_ |= victim_ && is_last_member(victim_->second) && damaged();
    if (!timeline_.percent(eagerness) || timeline_.now() < next_eager_strike_) return;
    next_eager_strike_ = timeline_.now() + 200ms;
    timeline_.after(timeline_.between(0ms, timeline_.percent(50) ? 5ms : 200ms),
                    [this] { strike(); });
  };
  strike_now_and_then();
}

void Faults::strike_now_and_then() {
  later(timeline_.between(0ms, longest_gap_), [this] {
    if (const Party node = any_node(); timeline_.percent(50)) copies_[node] = grid_.folder(node);
    strike();
    strike_now_and_then();
  });
}

void Faults::strike() {
  if (victim_ && !damaged()) victim_.reset();
  if (!stopped_) (this->*timeline_.any_of(strikes_))();
}

void Faults::crash() { crash_for(any_process(), any_span()); }

void Faults::crash_many() {
  for (int count = 2 + timeline_.below(8); count > 0; --count) {
    crash_for(any_process(), timeline_.between(1ms, 2s));
  }
}

void Faults::pause() {
  const Party party = any_process();
  grid_.pause(party);
  later(any_span(), [=, this] { grid_.resume(party); });
}

// From everybody or from some, in one direction or both.
void Faults::isolate() {
  const Mask inside = only(any_process()) | (timeline_.percent(30) ? only(any_process()) : 0);
  const Mask outside = timeline_.any_of(std::array{kAll, kNodes, kNodes | kRouters}) & ~inside;
  const Duration span = any_span();
  const int directions = timeline_.below(4);
  if (directions != 0) raise_for({inside, outside}, span);
  if (directions != 1) raise_for({outside, inside}, span);
}

void Faults::cut_link() { raise_for({only(any_process()), only(any_process())}, any_span()); }

// Different kinds of message use different connections, so some may stall while others pass.
void Faults::stall_messages() {
  const Mask party = only(any_process());
  const auto some = [&] { return static_cast<Mask>(timeline_.random() & timeline_.random()); };
  const bool outward = timeline_.percent(50);
  raise_for({outward ? party : kAll, outward ? kAll : party, some(), some()}, any_span());
}

// Maps travel in polls and in replies to heartbeats. Keys still pass.
void Faults::keep_maps_from_node() {
  raise_for({kAll, only(any_node()), kinds<cluster::Poll>(), kinds<cluster::Heartbeat>()},
            any_span());
}

// With only its replies cut, commits fail and yet happen.
void Faults::cut_store() {
  const Mask others = timeline_.percent(50) ? kAll : only(any_process());
  const bool replies = timeline_.percent(50);
  raise_for(replies ? Barrier{only(kStore), others} : Barrier{others, only(kStore)}, any_span());
}

void Faults::spoil_weather() {
  const Network::Weather weather{timeline_.below(25), timeline_.below(60),
                                 timeline_.between(5ms, timeline_.percent(50) ? 200ms : 5s)};
  timeline_.note("{}% of messages are lost, and {}% delayed", weather.loss_percent,
                 weather.delay_percent);
  grid_.network.weather = weather;
  later(any_span(), [this] { grid_.network.weather = {}; });
}

void Faults::revoke_leases() {
  timeline_.note("leases are revoked early");
  grid_.store.revokes_leases = true;
  later(any_span(), [this] { grid_.store.revokes_leases = false; });
}

void Faults::spoil_disk() {
  const Party node = any_node();
  grid_.set_disk(
      node, timeline_.any_of(std::array{DiskState::kSlow, DiskState::kHung, DiskState::kFull}));
  later(any_span(), [=, this] { grid_.set_disk(node, DiskState::kSound); });
}

void Faults::wipe() {
  if (const Party node = any_node(); choose_victim(node)) grid_.wipe(node);
}

void Faults::restore_copy() {
  const Party node = any_node();
  if (copies_[node].id == grid_.id(node) && choose_victim(node)) grid_.restore(node, copies_[node]);
}

void Faults::move_slot() {
  std::vector<cluster::NodeEntry> candidates = grid_.map().nodes;
  std::vector<NodeId> wanted;
  while (wanted.size() < grid_.setup.replicas) {
    const auto chosen = candidates.begin() + timeline_.below(candidates.size());
    wanted.push_back(chosen->id);
    candidates.erase(chosen);
  }
  grid_.set_wanted(timeline_.below(grid_.setup.slots), std::move(wanted));
}

void Faults::move_slots_often() {
  for (int count = 0; count < 4; ++count)
    later(timeline_.between(0ms, 2s), [this] { move_slot(); });
}

Party Faults::any_process() {
  return timeline_.percent(75) ? any_node() : kRouterA + timeline_.below(2);
}

Duration Faults::any_span() {
  return timeline_.between(1ms, timeline_.any_of(std::array<Duration, 5>{100ms, 1s, 4s, 6s, 14s}));
}

void Faults::crash_for(Party party, Duration span) {
  grid_.crash(party, timeline_.percent(30));
  later(span, [=, this] { grid_.start(party); });
}

void Faults::raise_for(Barrier barrier, Duration span) {
  barrier.effect = Barrier::Effect::kEither;
  const Network::BarrierId id = grid_.network.raise(barrier);
  later(span, [=, this] { grid_.network.lift(id); });
}

void Faults::later(Duration span, Scheduler::Task task) {
  timeline_.after(span, [this, task = std::move(task)] {
    if (!stopped_) task();
  });
}

bool Faults::choose_victim(Party node) {
  if (victim_ || is_last_member(grid_.id(node))) return false;
  victim_ = {node, grid_.id(node)};
  crash_for(node, timeline_.percent(50) ? 1ms : any_span());
  return true;
}

bool Faults::is_last_member(NodeId node) const {
  const auto alone = [&](const cluster::Slot& slot) { return slot.members == std::vector{node}; };
  return grid_.map().slots_where(alone).any();
}

bool Faults::damaged() {
  if (!victim_) return false;
  const auto [party, id] = *victim_;
  cluster::SlotSet lacking = grid_.map().slots_where(
      [id = id](const cluster::Slot& slot) { return slot.has_member(id) || slot.joiner == id; });
  if (grid_.up(party) && grid_.id(party) == id) lacking &= ~grid_.core(party).replica()->proven();
  return lacking.any();
}

}  // namespace bloomgrid::sim
