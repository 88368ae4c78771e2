#include "node/memory/holdings.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/units.h"

namespace bloomgrid::node {
namespace {

// Keeps readers and writers out of a filter.
class ExclusiveUse {
 public:
  explicit ExclusiveUse(HeldFilter& filter) : closing_(filter.closing), writing_(filter.writing) {}

 private:
  std::lock_guard<std::shared_mutex> closing_;
  std::lock_guard<std::mutex> writing_;
};

void check_partitions(const FilterPlan& plan, std::span<const std::uint32_t> partitions) {
  for (const std::uint32_t partition : partitions) {
    if (partition >= plan.spec.partitions) {
      throw Error(ErrorCode::kInvalid, fmt::format("a filter of {} partitions has no partition {}",
                                                   plan.spec.partitions, partition));
    }
  }
}

Error no_room(std::uint64_t bytes, const Arena& arena) {
  return {ErrorCode::kNoMemory,
          fmt::format("the filter needs {} of memory on this node, and {} of its {} are free",
                      format_bytes(bytes), format_bytes(arena.limit_bytes() - arena.used_bytes()),
                      format_bytes(arena.limit_bytes()))};
}

void open_all_or_none(PartitionedFilter& bits, std::vector<std::uint32_t> partitions,
                      const Arena& arena) {
  std::erase_if(partitions, [&](std::uint32_t partition) { return bits.layers(partition) > 0; });
  try {
    for (const std::uint32_t partition : partitions) bits.open(partition, 1);
  } catch (const Error&) {
    for (const std::uint32_t partition : partitions) bits.close(partition);
    throw no_room(partitions.size() * bits.plan().first_layer.bytes(), arena);
  }
}

}  // namespace

Holdings::Holdings(std::uint64_t max_memory_bytes, Journal& journal)
    : arena_(max_memory_bytes), journal_(journal) {}

std::shared_ptr<HeldFilter> Holdings::find(FilterId filter) const {
  const std::shared_lock lock(table_mutex_);
  const auto found = filters_.find(filter);
  return found == filters_.end() ? nullptr : found->second;
}

std::vector<std::shared_ptr<HeldFilter>> Holdings::all() const {
  const std::shared_lock lock(table_mutex_);
  std::vector<std::shared_ptr<HeldFilter>> filters;
  filters.reserve(filters_.size());
  for (const auto& [id, filter] : filters_) filters.push_back(filter);
  return filters;
}

std::vector<std::shared_ptr<HeldFilter>> Holdings::generations(std::optional<FilterId> of) const {
  const std::shared_lock lock(table_mutex_);
  std::vector<std::shared_ptr<HeldFilter>> found;
  for (auto it = generations_.lower_bound({of.value_or(FilterId{})});
       it != generations_.end() && it->first.of == of.value_or(it->first.of); ++it) {
    found.push_back(it->second);
  }
  return found;
}

void Holdings::require_room(std::uint64_t bytes) const {
  if (bytes > arena_.limit_bytes() - arena_.used_bytes()) throw no_room(bytes, arena_);
}

std::string Holdings::roles() const {
  const std::shared_lock lock(table_mutex_);
  return roles_;
}

void Holdings::open_partitions(const OpenPartitions& change) { make_and_append(change); }

void Holdings::close_partitions(const ClosePartitions& change) { make_and_append(change); }

// The filter goes first, so that it never answers without its generations.
void Holdings::drop(FilterId filter) {
  make_and_append(DropFilter{filter});
  for (const auto& generation : generations(filter)) make_and_append(DropFilter{generation->id});
}

void Holdings::set_roles(std::string encoded) { make_and_append(SetRoles{std::move(encoded)}); }

void Holdings::add(HeldFilter& filter, AddKeys& change) {
  change.marks.resize(change.digests.size());
  const std::lock_guard lock(filter.writing);
  filter.bits.add(change.digests, change.marks);
  append_keys(filter, change);
}

void Holdings::apply(HeldFilter& filter, AddKeys& change) {
  if (change.marks.size() != change.digests.size()) {
    throw Error(ErrorCode::kInvalid, "a batch of adds needs one mark for each digest");
  }
  const std::lock_guard lock(filter.writing);
  filter.bits.apply(change.digests, change.marks);
  append_keys(filter, change);
}

Mark Holdings::merge(HeldFilter& filter, ExtentPtr extent) {
  const ExtentId id = extent->id;
  const std::lock_guard lock(filter.writing);
  if (filter.bits.layers(id.partition) == 0) return Mark::not_held();
  try {
    merge_extent(filter.bits, *extent);
  } catch (const Error& error) {
    return error.code() == ErrorCode::kNoMemory ? Mark::no_memory() : Mark::full();
  }
  filter.last_position = journal_.append(MergeExtent{filter.id, std::move(extent)});
  return Mark::stored(id.layer, true);
}

void Holdings::replay(const LogRecord& record, LogPosition position) {
  const auto lock = freeze();
  std::visit(
      [&](const auto& change) {
        if constexpr (requires { change.filter; }) {
          const auto filter = find(change.filter);
          if (filter && position <= filter->last_position) return;
        }
        make(change, [position] { return position; });
      },
      record);
}

void Holdings::make_and_append(const LogRecord& record) {
  const auto lock = freeze();
  std::visit([&](const auto& change) { make(change, [&] { return journal_.append(record); }); },
             record);
}

void Holdings::append_keys(HeldFilter& filter, AddKeys& change) {
  // So no add follows the drop of its filter in the log.
  if (std::ranges::none_of(change.marks, &Mark::is_stored)) return;
  change.filter = filter.id;
  LogRecord record = std::move(change);  // borrows the arrays instead of copying them
  filter.last_position = journal_.append(record);
  change = std::get<AddKeys>(std::move(record));
}

void Holdings::make(const OpenPartitions& change, const Logger& log) {
  validate(change.plan);
  check_partitions(change.plan, change.partitions);
  auto filter = find(change.filter);
  const bool is_new = !filter;
  if (is_new && filters_.size() >= limits::kFilters) {
    throw Error(ErrorCode::kNoMemory,
                "a node holds at most " + format_count(limits::kFilters) + " filters");
  }
  if (is_new)
    filter = std::make_shared<HeldFilter>(change.filter, change.plan, arena_, change.generation);
  if (filter->bits.plan() != change.plan) {
    throw Error(ErrorCode::kInvalid, "the filter is held already, with another plan");
  }
  {
    const ExclusiveUse use(*filter);
    open_all_or_none(filter->bits, change.partitions, arena_);
    filter->last_position = log();
    if (is_new) filter->created_at = filter->last_position;
    if (is_new || change.version > filter->version) {
      filter->label = change.label;
      filter->version = change.version;
    }
  }
  const std::lock_guard lock(table_mutex_);
  filters_.emplace(change.filter, filter);
  if (filter->generation.number != 0) generations_.emplace(filter->generation, filter);
}

void Holdings::make(const ClosePartitions& change, const Logger& log) const {
  const auto filter = find(change.filter);
  if (!filter) return;
  check_partitions(filter->bits.plan(), change.partitions);
  const ExclusiveUse use(*filter);
  for (const std::uint32_t partition : change.partitions) filter->bits.close(partition);
  filter->last_position = log();
  for (const std::uint32_t partition : change.partitions) {
    filter->closed_at[partition] = filter->last_position;
  }
}

void Holdings::make(const DropFilter& change, const Logger& log) {
  const auto filter = find(change.filter);
  if (!filter) return;
  {
    const ExclusiveUse use(*filter);
    for (std::uint32_t partition = 0; partition < filter->bits.plan().spec.partitions;
         ++partition) {
      filter->bits.close(partition);
    }
    // last_position stays: a checkpoint under way may yet store this filter, and recovery must
    // then replay the drop.
    log();
  }
  const std::lock_guard lock(table_mutex_);
  filters_.erase(change.filter);
  generations_.erase(filter->generation);
}

void Holdings::make(const SetRoles& change, const Logger& log) {
  log();  // first, so that a sync by whoever sees these roles covers them
  const std::lock_guard lock(table_mutex_);
  roles_ = change.encoded;
}

void Holdings::make(const AddKeys& change, const Logger& log) const {
  const auto filter = find_logged(change.filter);
  const std::lock_guard lock(filter->writing);
  filter->bits.replay(change.digests, change.marks);
  filter->last_position = log();
}

void Holdings::make(const MergeExtent& change, const Logger& log) const {
  const auto filter = find_logged(change.filter);
  const std::lock_guard lock(filter->writing);
  if (filter->bits.layers(change.extent->id.partition) > 0)
    merge_extent(filter->bits, *change.extent);
  filter->last_position = log();
}

std::shared_ptr<HeldFilter> Holdings::find_logged(FilterId filter) const {
  auto found = find(filter);
  if (!found) throw Error(ErrorCode::kDamaged, "the log adds keys to a filter that is missing");
  return found;
}

}  // namespace bloomgrid::node
