#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace bloomgrid {

// Fixed when a cluster is initialised.
struct ClusterSpec {
  std::uint32_t replicas = 0;  // 0 takes 3, or the number of nodes if that is less
  // How long a node may stay away before its slots are copied to others.
  std::chrono::seconds replace_after = std::chrono::minutes(10);
};

enum class Health : std::uint16_t {
  kHealthy = 0,      // every slot has all its replicas in sync
  kDegraded = 1,     // every key can be added and looked up, with fewer copies than wanted
  kUnavailable = 2,  // some keys cannot be added, or cannot be looked up
};

enum class NodeState : std::uint16_t {
  kUp = 0,
  kCatchingUp = 1,  // it is copying slots that it cannot answer for yet
  kFailing = 2,     // it answers, but its disk is full, hung or an old copy
  kDown = 3,
  kSpare = 4,  // up, with no slots
};

struct NodeStatus {
  std::uint64_t id = 0;
  std::string address;
  std::string zone;
  NodeState state = NodeState::kDown;
  std::string detail;           // what is wrong, if anything
  std::uint32_t slots = 0;      // in which it is in sync
  std::uint32_t primaries = 0;  // of those, the ones that it leads
  std::uint32_t wanted_slots = 0;
  // Unknown, and so zero or empty, while it is down.
  std::uint64_t memory_used = 0;
  std::uint64_t memory_limit = 0;
  std::uint64_t disk_used = 0;
  std::string version;
  std::uint32_t weight = 0;
};

struct RebalanceProgress {
  std::uint64_t bytes = 0;  // to copy, when it was planned
  std::uint64_t bytes_left = 0;
  std::uint32_t slots_left = 0;  // that are not yet on just the nodes that should have them
  std::string blocker;           // empty while it can go on
};

struct ClusterStatus {
  Health health = Health::kUnavailable;
  std::string reason;       // one line
  std::uint64_t epoch = 0;  // of the slot map; 0 before the cluster is initialised
  std::uint32_t replicas = 0;
  std::vector<NodeStatus> nodes;
  std::optional<RebalanceProgress> rebalance;
  std::vector<std::string> filters_with_losses;  // see FilterInfo::lost_partitions
};

}  // namespace bloomgrid
