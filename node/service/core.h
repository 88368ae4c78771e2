#pragma once

#include <atomic>
#include <mutex>

#include "node/memory/holdings.h"
#include "node/replica/window_clock.h"

namespace bloomgrid::node {

// What all of a node's event loops share. Thread-safe.
class Core {
 public:
  // A part, locked for as long as this lives: one expression, or a few lines with no I/O.
  template <typename Part>
  class Locked {
   public:
    Locked(std::mutex& mutex, Part& part) : lock_(mutex), part_(part) {}
    Part* operator->() const { return &part_; }

   private:
    std::lock_guard<std::mutex> lock_;
    Part& part_;
  };

  Core(NodeId node, Holdings& held, Journal& log, const cluster::Rules& protocol, Instant now)
      : id(node),
        holdings(held),
        journal(log),
        rules(protocol),
        replica_(node, protocol, now),
        window_clock_(protocol.pledge) {}

  [[nodiscard]] Locked<Replica> replica() { return {mutex_, replica_}; }
  [[nodiscard]] Locked<WindowClock> window_clock() { return {clock_mutex_, window_clock_}; }

  // Null if it is not held, or the caller knows it by an old name.
  [[nodiscard]] std::shared_ptr<HeldFilter> find_for(const cluster::KeyRun& run) const {
    auto held = holdings.find(run.filter);
    const bool renamed = held && run.version < held->version;
    return renamed && rules.keeps(cluster::Fence::kRefuseOldName) ? nullptr : std::move(held);
  }

  const NodeId id;
  Holdings& holdings;
  Journal& journal;
  const cluster::Rules rules;
  // Adds that set bits here, and may not have reached every holder.
  std::atomic<std::uint64_t> stray_adds = 0;

 private:
  std::mutex mutex_;
  Replica replica_;
  std::mutex clock_mutex_;
  WindowClock window_clock_;
};

// Finds the slots of one filter's keys.
class SlotFinder {
 public:
  SlotFinder(const cluster::SlotMap& map, const HeldFilter& filter)
      : map_(&map), filter_(filter.id), partitions_(filter.bits.plan().spec.partitions) {}

  std::uint32_t operator()(Digest key) const {
    return map_->slot_of(filter_, partition_of(key, partitions_));
  }

 private:
  const cluster::SlotMap* map_;
  FilterId filter_;
  std::uint32_t partitions_;
};

}  // namespace bloomgrid::node
