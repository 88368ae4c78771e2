#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "common/filter/partitioned_filter.h"
#include "common/filter/plan.h"

namespace bloomgrid {

// Adds to a counter that has one writer, without the cost of an atomic addition.
inline void add_as_sole_writer(std::atomic<std::uint64_t>& counter, std::uint64_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

// One layer of every partition: flat tables that stay in cache, since every key goes through them.
// It does not own the bits. Readers may use the constants and atomics; the rest is the writer's.
struct Layer {
  struct Tally {
    std::atomic<std::uint64_t> count = 0;
    std::uint64_t limit = 0;  // the shape's while this is the partition's last layer, else 0
  };

  Layer(const LayerShape& layer_shape, std::uint32_t layer_index, std::uint32_t partitions)
      : shape(layer_shape),
        index(layer_index),
        bits(partitions),
        tallies(partitions),
        dirty(partitions * page_count(shape)) {}

  // What such a layer takes from the heap.
  static constexpr std::uint64_t heap_bytes(const LayerShape& shape, std::uint32_t partitions) {
    constexpr std::uint64_t kHeapOverhead = 96;
    return sizeof(Layer) + kHeapOverhead +
           partitions * (sizeof(std::byte*) + sizeof(Tally) + page_count(shape));
  }

  [[nodiscard]] Layer* following() const { return next.load(std::memory_order_acquire); }

  [[nodiscard]] std::byte* bits_of(std::uint32_t partition) const {
    return bits[partition].load(std::memory_order_acquire);
  }

  // Only a partition's last layer takes new keys.
  void set_last(std::uint32_t partition, bool is_last) {
    std::uint64_t& limit = tallies[partition].limit;
    if (limit != 0) --last_of;
    limit = is_last ? shape.key_limit : 0;
    if (is_last) ++last_of;
  }

  [[nodiscard]] std::uint64_t page_bytes(std::uint64_t page) const {
    const std::uint64_t rest = shape.bytes() - page * kPageBytes;
    return rest < kPageBytes ? rest : kPageBytes;
  }

  // Says whether that is a change.
  bool set_dirty(std::uint32_t partition, std::uint64_t page, bool is_dirty) {
    std::uint8_t& flag = dirty[partition * page_count(shape) + page];
    if ((flag != 0) == is_dirty) return false;
    flag = is_dirty ? 1 : 0;
    add_as_sole_writer(dirty_bytes, is_dirty ? page_bytes(page) : -page_bytes(page));
    return true;
  }

  const LayerShape shape;
  const std::uint32_t index;
  std::uint32_t last_of = 0;  // how many partitions have this as their last layer
  // By partition; null where it lacks this layer. Published with release, read with acquire.
  std::vector<std::atomic<std::byte*>> bits;
  std::vector<Tally> tallies;       // by partition
  std::vector<std::uint8_t> dirty;  // by partition, then page
  std::atomic<std::uint64_t> dirty_bytes = 0;
  std::atomic<Layer*> next = nullptr;  // published like `bits`
};

}  // namespace bloomgrid
