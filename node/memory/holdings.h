#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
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

// A filter on this node, or one generation of a filter with a window.
struct HeldFilter {
  HeldFilter(FilterId filter, const FilterPlan& plan, Arena& arena, Generation which = {})
      : id(filter), generation(which), bits(plan, arena) {}

  const FilterId id;
  const Generation generation;
  std::atomic<std::uint64_t> version = 0;  // of the label
  PartitionedFilter bits;
  // Serialises adds across a filter's generations. Taken before any other lock.
  std::mutex deciding;
  // Shared while the bits are read; exclusive only to close partitions, so readers never wait for
  // an add or for each other. Taken before `writing`.
  mutable std::shared_mutex closing;
  // Serialises writers, and guards what follows.
  std::mutex writing;
  std::string label;
  LogPosition last_position = 0;  // of the last record that `bits` and its counts include
  // Pages that were stored before these positions belong to bits that have since been freed.
  LogPosition created_at = 0;
  std::map<std::uint32_t, LogPosition> closed_at;  // by partition
};

// All that a node holds in memory. Each change is made here first and then appended to the
// journal; the caller syncs the journal before it acknowledges. Thread-safe.
class Holdings {
 public:
  Holdings(std::uint64_t max_memory_bytes, Journal& journal);

  // Null if the filter is not held.
  [[nodiscard]] std::shared_ptr<HeldFilter> find(FilterId filter) const;
  [[nodiscard]] std::vector<std::shared_ptr<HeldFilter>> all() const;
  // Oldest first: those of one filter, or of all.
  [[nodiscard]] std::vector<std::shared_ptr<HeldFilter>> generations(
      std::optional<FilterId> of) const;
  [[nodiscard]] std::string roles() const;
  [[nodiscard]] const Arena& arena() const { return arena_; }
  // Throws kNoMemory, as opening a filter of that size would.
  void require_room(std::uint64_t bytes) const;
  // While the lock is held, nothing is opened, closed or dropped and the roles stay. Adds go on.
  [[nodiscard]] std::unique_lock<std::mutex> freeze() const { return std::unique_lock(changing_); }

  // Changes. Making one again is harmless.

  // Throws kNoMemory, saying what is needed and what is free, and changes nothing. Throws kInvalid
  // for an unsound plan, another plan than the filter has, or a partition that it lacks.
  void open_partitions(const OpenPartitions& change);
  void close_partitions(const ClosePartitions& change);
  // Frees the bits, its generations' too, before it returns. Whoever still has the filter finds no
  // partition open.
  void drop(FilterId filter);
  void set_roles(std::string encoded);
  // Fills in `change.marks`, as PartitionedFilter::add does.
  void add(HeldFilter& filter, AddKeys& change);
  // Rewrites `change.marks`, as PartitionedFilter::apply does.
  void apply(HeldFilter& filter, AddKeys& change);
  // Says whether it was stored, as the mark of a key in it would.
  Mark merge(HeldFilter& filter, ExtentPtr extent);

  // Recovery: makes the change that a record describes, without appending it, unless its filter's
  // last_position shows that it is included. Throws kDamaged for adds to a filter that is not held.
  void replay(const LogRecord& record, LogPosition position);

 private:
  // Appends a change that has been made, or recalls where it was appended.
  using Logger = std::function<LogPosition()>;
  void make(const OpenPartitions& change, const Logger& log);
  void make(const ClosePartitions& change, const Logger& log) const;
  void make(const DropFilter& change, const Logger& log);
  void make(const SetRoles& change, const Logger& log);
  void make(const AddKeys& change, const Logger& log) const;
  void make(const MergeExtent& change, const Logger& log) const;
  [[nodiscard]] std::shared_ptr<HeldFilter> find_logged(FilterId filter) const;
  void make_and_append(const LogRecord& record);
  void append_keys(HeldFilter& filter, AddKeys& change);

  Arena arena_;
  Journal& journal_;
  mutable std::mutex changing_;  // taken before a filter's locks, for every change but an add
  mutable std::shared_mutex table_mutex_;
  std::unordered_map<FilterId, std::shared_ptr<HeldFilter>> filters_;
  std::map<Generation, std::shared_ptr<HeldFilter>> generations_;  // those of filters_ that are
  std::string roles_;
};

}  // namespace bloomgrid::node
