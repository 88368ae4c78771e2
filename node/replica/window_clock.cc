#include "node/replica/window_clock.h"

namespace bloomgrid::node {
namespace {

// It creeps by a 500th of the time that passes, for which a window's generations leave room.
constexpr int kCreep = 500;
// A peer as near as this to the time of day bears it out.
constexpr Duration kNear = std::chrono::seconds(1);

Duration offset_of(WallTime time, Instant now) {
  return time.time_since_epoch() - now.time_since_epoch();
}

}  // namespace

WallTime WindowClock::time(Instant now) const {
  return WallTime(std::chrono::floor<WallTime::duration>(now.time_since_epoch() + offset_));
}

void WindowClock::set(WallTime time, Instant now) {
  offset_ = offset_of(time, now);
  followed_ = now;
}

void WindowClock::follow(WallTime time_of_day, Instant now, bool at_stake) {
  std::erase_if(peers_, [now](const auto& peer) { return now >= peer.second.until; });
  const Duration target = offset_of(time_of_day, now);
  const auto bears_out = [&](const auto& peer) {
    return peer.second.least_from(target) < std::min(peer.second.least_from(offset_), kNear);
  };
  if (peers_.empty() ? !at_stake : std::ranges::any_of(peers_, bears_out))
    return set(time_of_day, now);
  const Duration most = (now - std::exchange(followed_, now)) / kCreep;
  offset_ += std::clamp(target - offset_, -most, most);
}

void WindowClock::hear(NodeId peer, WallTime time, Instant asked, Instant now) {
  const Reading fresh{offset_of(time, now), offset_of(time + WallTime::duration(1), asked),
                      now + memory_};
  Reading& known = peers_.try_emplace(peer, fresh).first->second;
  // A slow answer says little, so the last is kept, allowing for both clocks' creep since.
  const Duration doubt = 2 * (fresh.until - known.until) / kCreep;
  known = {std::max(known.least - doubt, fresh.least), std::min(known.most + doubt, fresh.most),
           fresh.until};
  if (known.least > known.most) known = fresh;
}

std::optional<SlotSet> WindowClock::agreeing(const Roles& roles, Duration skew, Instant now) const {
  SlotSet slots = SlotSet().set();
  for (const auto& [id, peer] : roles.peers) {
    const auto reading = peers_.find(id);
    const bool known = reading != peers_.end() && now < reading->second.until;
    if (known && reading->second.least_from(offset_) > skew) return std::nullopt;
    if (!known || reading->second.most_from(offset_) > skew) slots &= ~peer.holds;
  }
  return slots;
}

}  // namespace bloomgrid::node
