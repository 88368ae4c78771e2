#pragma once

#include <mutex>

#include "node/memory/holdings.h"
#include "node/replica/replica.h"

namespace bloomgrid::node {

// What all of a node's event loops share. Thread-safe.
class Core {
 public:
  // The replica, locked for as long as this lives: one expression, or a few lines with no I/O.
  class Locked {
   public:
    Locked(std::mutex& mutex, Replica& replica) : lock_(mutex), replica_(replica) {}
    Replica* operator->() const { return &replica_; }

   private:
    std::lock_guard<std::mutex> lock_;
    Replica& replica_;
  };

  Core(NodeId node, Holdings& held, Journal& log, const cluster::Rules& protocol, Instant now)
      : id(node), holdings(held), journal(log), rules(protocol), replica_(node, protocol, now) {}

  [[nodiscard]] Locked replica() { return {mutex_, replica_}; }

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

 private:
  std::mutex mutex_;
  Replica replica_;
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
