#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/filter/partitioned_filter.h"
#include "node/memory/journal.h"

namespace bloomgrid::node {

// A filter on this node.
struct HeldFilter {
  HeldFilter(FilterId filter, const FilterPlan& plan, Arena& arena)
      : id(filter), bits(plan, arena) {}

  const FilterId id;
  PartitionedFilter bits;
  // Shared while the bits are read; exclusive only to close partitions, so readers never wait for
  // an add or for each other. Taken before `writing`.
  mutable std::shared_mutex closing;
  // Serialises writers, and guards what follows.
  std::mutex writing;
  LogPosition last_position = 0;  // of the last record that `bits` and its counts include
};

// All that a node holds in memory. Each change is made here first and then appended to the
// journal; the caller syncs the journal before it acknowledges. Thread-safe.
class Holdings {
 public:
  Holdings(std::uint64_t max_memory_bytes, Journal& journal);

  // Null if the filter is not held.
  [[nodiscard]] std::shared_ptr<HeldFilter> find(FilterId filter) const;
  [[nodiscard]] std::vector<std::shared_ptr<HeldFilter>> all() const;
  [[nodiscard]] std::string roles() const;
  [[nodiscard]] const Arena& arena() const { return arena_; }

  // Changes. Making one again is harmless.

  // Throws kNoMemory, saying what is needed and what is free, and changes nothing.
  void open_partitions(const OpenPartitions& change);
  void close_partitions(const ClosePartitions& change);
  // Frees the bits before it returns. Whoever still has the filter finds no partition open.
  void drop(FilterId filter);
  void set_roles(std::string encoded);
  // Fills in `change.marks`, as PartitionedFilter::add does.
  void add(HeldFilter& filter, AddKeys& change);
  // Rewrites `change.marks`, as PartitionedFilter::apply does.
  void apply(HeldFilter& filter, AddKeys& change);

  // Recovery: makes the change that a record describes, without appending it.
  void replay(const LogRecord& record, LogPosition position);

 private:
  Arena arena_;
  Journal& journal_;
  mutable std::shared_mutex table_mutex_;
  std::unordered_map<FilterId, std::shared_ptr<HeldFilter>> filters_;
  std::string roles_;
};

}  // namespace bloomgrid::node
