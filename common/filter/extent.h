#pragma once

#include <memory>
#include <string>
#include <tuple>

#include "common/filter/plan.h"

// A filter's bits travel in extents: between a cluster and its files, and from filter to filter.
namespace bloomgrid {

class PartitionedFilter;

// A layer's last extent may be shorter.
inline constexpr std::uint32_t kExtentBytes = 512 * 1024;

// A filter's extents run from the default id to the first whose partition the filter lacks.
struct ExtentId {
  std::uint32_t partition = 0;
  std::uint32_t layer = 0;
  std::uint64_t index = 0;
  std::uint64_t generation = 0;  // 0 for the bits that are held under the filter's own id

  // All but the generation, as one number below 2^52. Part of the export format.
  [[nodiscard]] constexpr std::uint64_t packed() const {
    return std::uint64_t{partition} << 41 | std::uint64_t{layer} << 35 | index;
  }
  static constexpr ExtentId unpack(std::uint64_t word, std::uint64_t generation = 0) {
    return {static_cast<std::uint32_t>(word >> 41), static_cast<std::uint32_t>(word >> 35 & 63),
            word & ((std::uint64_t{1} << 35) - 1), generation};
  }
  [[nodiscard]] constexpr bool ends(const FilterPlan& plan) const {
    return partition >= plan.spec.partitions;
  }
  friend constexpr std::strong_ordering operator<=>(const ExtentId& a, const ExtentId& b) {
    return std::tie(a.partition, a.generation, a.layer, a.index) <=>
           std::tie(b.partition, b.generation, b.layer, b.index);
  }
  friend bool operator==(const ExtentId&, const ExtentId&) = default;
};

struct Extent {
  ExtentId id;
  ExtentId next;
  std::uint64_t layer_count = 0;  // no fewer than the new keys whose bits these are
  std::string bytes;              // empty if no bit is set

  [[nodiscard]] bool ends_layer() const { return next.index == 0; }
  // A copy of the filter is whole without the others.
  [[nodiscard]] bool matters() const { return !bytes.empty() || (ends_layer() && layer_count > 0); }
};
using ExtentPtr = std::shared_ptr<const Extent>;

// Of the layer that the extent is in. Throws as plan_layer() does.
LayerShape shape_at(ExtentId id, const FilterPlan& plan);
// Throws kInvalid unless a filter with this plan can have an extent of that id and size.
void validate(const Extent& extent, const FilterPlan& plan);

// These are for the writer of the filter or generation, and an open partition. They throw as
// validate() does. A layer that the partition lacks reads as blank.
Extent read_extent(const PartitionedFilter& filter, ExtentId id);
// ORs it in, opening its layer if need be. Also throws kNoMemory.
void merge_extent(PartitionedFilter& filter, const Extent& extent);

}  // namespace bloomgrid
