#pragma once

#include "node/replica/replica.h"

namespace bloomgrid::node {

// The time by which a node ages filters with a window. It starts from the time of day, and from
// then on ignores that clock's steps unless a peer bears them out. No socket, disk or clock inside.
// Not thread-safe.
class WindowClock {
 public:
  // What is heard from a peer counts for `memory`.
  explicit WindowClock(Duration memory) : memory_(memory) {}

  [[nodiscard]] WallTime time(Instant now) const;
  void set(WallTime time, Instant now);
  // Creeps towards the time of day. It jumps there if a peer has that time, or if it has no peer
  // and nothing is `at_stake`.
  void follow(WallTime time_of_day, Instant now, bool at_stake);

  // The peer read `time` at some moment from `asked` to `now`.
  void hear(NodeId peer, WallTime time, Instant asked, Instant now);
  // The slots whose other holders' clocks are all known to be within `skew` of this one. None at
  // all if any peer's is known not to be.
  [[nodiscard]] std::optional<SlotSet> agreeing(const Roles& roles, Duration skew,
                                                Instant now) const;

 private:
  // Bounds on a peer's time, less this machine's Instant.
  struct Reading {
    Duration least;
    Duration most;
    Instant until;

    [[nodiscard]] Duration least_from(Duration offset) const {
      return std::max({least - offset, offset - most, Duration()});
    }
    [[nodiscard]] Duration most_from(Duration offset) const {
      return std::max(most - offset, offset - least);
    }
  };

  const Duration memory_;
  Duration offset_{};  // its time, less the Instant
  Instant followed_;
  std::map<NodeId, Reading> peers_;
};

}  // namespace bloomgrid::node
