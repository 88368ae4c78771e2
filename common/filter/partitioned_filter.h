#pragma once

#include <bloomgrid/answer.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/filter/arena.h"
#include "common/filter/digest.h"
#include "common/filter/mark.h"
#include "common/filter/plan.h"
#include "common/filter/statistics.h"

namespace bloomgrid {

// A layer is stored and copied in pages of this size; its last page may be shorter.
inline constexpr std::uint32_t kPageBytes = 64 * 1024;

constexpr std::uint64_t page_count(const LayerShape& shape) {
  return (shape.bytes() + kPageBytes - 1) / kPageBytes;
}

struct PageId {
  std::uint32_t partition = 0;
  std::uint32_t layer = 0;
  std::uint64_t index = 0;
  friend auto operator<=>(const PageId&, const PageId&) = default;
};

// The bits of those partitions of one filter that are open here. Bits are only ever set, so
// every write may be repeated or reordered.
//
// The caller serialises the members under "Writing". Those under "Reading" take no lock, and may
// run beside each other and beside any writer but close().
class PartitionedFilter {
 public:
  // No partition is open. Throws kNoMemory if the arena has no room for the bookkeeping.
  PartitionedFilter(const FilterPlan& plan, Arena& arena);
  ~PartitionedFilter();

  // Reading.

  [[nodiscard]] const FilterPlan& plan() const;
  // How many layers `partition` has; 0 if it is not open.
  [[nodiscard]] std::uint32_t layers(std::uint32_t partition) const;
  // Of a layer that some partition has.
  [[nodiscard]] LayerShape shape(std::uint32_t layer) const;
  // New keys that a layer has taken.
  [[nodiscard]] std::uint64_t count(std::uint32_t partition, std::uint32_t layer) const;
  // kMaybe or kAbsent for each key, or kFailed where its partition is not open.
  void lookup(std::span<const Digest> keys, std::span<Answer> answers) const;
  // Of one open partition.
  [[nodiscard]] FilterStats stats(std::uint32_t partition, StatsDepth depth) const;
  // The live bytes of a page. Writers may set bits in them at any time.
  [[nodiscard]] std::span<const std::byte> page(PageId id) const;
  // The size of the pages that have changed since take_dirty_pages() last returned them.
  [[nodiscard]] std::uint64_t dirty_bytes() const;

  // Writing.

  // Gives `partition` at least `layers` layers. If it cannot, throws kNoMemory or kFull and
  // changes nothing.
  void open(std::uint32_t partition, std::uint32_t layers);
  // Frees a partition's bits and counts.
  void close(std::uint32_t partition);
  // Decides each key in order, exactly as if they came one at a time: a key that any layer holds
  // is seen; any other goes into the last layer, or into a further one if that is full.
  void add(std::span<const Digest> keys, std::span<Mark> marks);
  // Repeats another replica's add(): sets each stored key's bits in the layer that its mark names,
  // opening it if need be. Rewrites the mark with what happened here: new (and counted) if a bit
  // changed, or the reason that it was refused.
  void apply(std::span<const Digest> keys, std::span<Mark> marks);
  // Repeats this replica's own add() or apply() from its log, onto pages that may hold the bits
  // already. Counts the keys marked new. Throws as open() does.
  // Like apply(), it passes over refused keys and those of partitions that are not open.
  void replay(std::span<const Digest> keys, std::span<const Mark> marks);
  // ORs `bytes` into a page of an open layer. Throws kInvalid if there is no such page of that
  // size. A page from this replica's own disk does not become dirty.
  enum class Source { kOwnDisk, kElsewhere };
  void merge_page(PageId id, std::span<const std::byte> bytes, Source source);
  // Makes count() at least `count`.
  void raise_count(std::uint32_t partition, std::uint32_t layer, std::uint64_t count);
  // The pages whose bits have changed, in order; they now count as clean.
  [[nodiscard]] std::vector<PageId> take_dirty_pages();
  // Undoes take_dirty_pages() for a page that could not be stored.
  void mark_dirty(PageId id);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid
