#pragma once

#include <algorithm>
#include <bitset>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/ids.h"

namespace bloomgrid::cluster {

inline constexpr std::uint32_t kSlots = 1024;
using SlotSet = std::bitset<kSlots>;

// What a node says of itself when it starts.
struct Registration {
  NodeId id{};
  std::string address;
  std::string zone;           // empty: a zone of its own
  std::uint32_t weight = 1;   // in a map, 0 for a node that is drained
  std::uint64_t cluster = 0;  // that its data belongs to; 0 if none yet

  friend bool operator==(const Registration&, const Registration&) = default;
};

// How far a node's log had come in one run of its process. A later run that starts from less was
// restored from an old copy.
struct Progress {
  std::uint64_t run = 0;
  std::uint64_t log_position = 0;

  friend bool operator==(const Progress&, const Progress&) = default;
};

struct NodeEntry : Registration {
  Progress progress;  // as last reported before the map was written

  friend bool operator==(const NodeEntry&, const NodeEntry&) = default;
};

struct Slot {
  // The in-sync set, primary first. Each has every acknowledged key. Never empty.
  std::vector<NodeId> members;
  // Must store every add before it is acknowledged, but answers nothing yet.
  std::optional<NodeId> joiner;
  // Where the slot should end up, preferred primary first.
  std::vector<NodeId> wanted;
  Epoch epoch{};  // of the last change to members or joiner
  Epoch term{};   // of the last change of primary
  // An operator has given up its bits, and its one member has yet to fill them with ones.
  bool lost = false;

  [[nodiscard]] NodeId primary() const { return members.front(); }
  [[nodiscard]] bool has_member(NodeId node) const { return std::ranges::count(members, node) > 0; }
  [[nodiscard]] bool wants(NodeId node) const { return std::ranges::count(wanted, node) > 0; }
  // The members and the joiner: all who must store an add.
  [[nodiscard]] std::vector<NodeId> holders() const;
  // Every wanted node is in sync.
  [[nodiscard]] bool complete() const;
  // And no other.
  [[nodiscard]] bool settled() const { return complete() && members.size() == wanted.size(); }
  [[nodiscard]] bool involves(NodeId node) const {
    return wants(node) || has_member(node) || joiner == node;
  }

  friend bool operator==(const Slot&, const Slot&) = default;
};

// An operator's change to where slots are wanted, until every slot is settled.
struct Rebalance {
  std::uint32_t replicas = 0;  // once it is over
  std::uint64_t bytes = 0;     // to copy, when it was planned
  std::uint64_t bytes_per_second = 0;

  friend bool operator==(const Rebalance&, const Rebalance&) = default;
};

// Who holds what. Changed only by compare-and-swap in the store, so maps form one sequence.
struct SlotMap {
  std::uint64_t cluster = 0;  // random; tells clusters apart
  std::uint64_t seed = 0;     // for new filters' hashing
  Epoch epoch{};
  std::uint32_t replicas = 1;
  std::chrono::seconds replace_after{};
  std::vector<NodeEntry> nodes;
  std::vector<Slot> slots;  // a power of two, at most kSlots; only simulations have fewer
  std::optional<Rebalance> rebalance;
  std::vector<NodeId> removed;  // by an operator, for good
  bool has_lost_data = false;   // at some time, so the catalog may show losses

  // Filter ids are random, so a filter's partitions start at a random slot.
  [[nodiscard]] std::uint32_t slot_of(FilterId filter, std::uint32_t partition) const {
    return static_cast<std::uint32_t>((raw(filter) + partition) & (slots.size() - 1));
  }
  [[nodiscard]] SlotSet slots_of(FilterId filter, std::uint32_t partitions) const;
  [[nodiscard]] SlotSet slots_with_member(NodeId node) const;
  // Those of a filter's partitions that lie in `among`.
  [[nodiscard]] std::vector<std::uint32_t> partitions_in(const SlotSet& among, FilterId filter,
                                                         std::uint32_t partitions) const;
  // Null if the map has no such node.
  [[nodiscard]] const NodeEntry* find(NodeId node) const;
  // How many members a slot needs to take adds.
  [[nodiscard]] std::uint32_t members_for_adds() const { return replicas >= 3 ? 2 : 1; }

  template <typename Predicate>
  [[nodiscard]] SlotSet slots_where(Predicate holds) const {
    SlotSet found;
    for (std::size_t slot = 0; slot < slots.size(); ++slot) found[slot] = holds(slots[slot]);
    return found;
  }

  friend bool operator==(const SlotMap&, const SlotMap&) = default;
};

using MapPtr = std::shared_ptr<const SlotMap>;

// Sixteen hex digits.
std::string to_text(NodeId node);

}  // namespace bloomgrid::cluster
