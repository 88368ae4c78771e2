#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "common/filter/partitioned_filter.h"
#include "node/memory/journal.h"

// What a checkpoint holds, and where each of its pages is. schema/stored.capnp explains the fields.
namespace bloomgrid::node {

using SegmentId = std::uint32_t;
inline constexpr SegmentId kBlankPage = 0;

struct StoredLayer {
  std::uint32_t partition = 0;
  std::uint32_t index = 0;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::vector<SegmentId> pages;

  [[nodiscard]] std::uint64_t page_bytes(std::uint64_t page) const {
    return std::min<std::uint64_t>(kPageBytes, bytes - page * kPageBytes);
  }
  friend bool operator==(const StoredLayer&, const StoredLayer&) = default;
};

struct StoredFilter {
  FilterId id{};
  FilterPlan plan;
  LogPosition last_position = 0;
  std::vector<StoredLayer> layers;
  std::string label;
  std::uint64_t version = 0;
  Generation generation;

  // Null if there is no such layer.
  [[nodiscard]] const StoredLayer* find(std::uint32_t partition, std::uint32_t index) const {
    const auto place = [](const StoredLayer& it) { return std::pair(it.partition, it.index); };
    const std::pair wanted(partition, index);
    const auto found = std::ranges::lower_bound(layers, wanted, {}, place);
    return found != layers.end() && place(*found) == wanted ? &*found : nullptr;
  }
  friend bool operator==(const StoredFilter&, const StoredFilter&) = default;
};

// All zero before a folder's first checkpoint.
struct CheckpointHead {
  NodeId node{};
  std::uint64_t number = 0;
  LogPosition position = 0;
  std::string roles;
  std::uint64_t filters = 0;
  std::map<SegmentId, std::uint64_t> segment_bytes;
  SegmentId last_segment = 0;
};

struct Manifest {
  CheckpointHead head;
  std::vector<StoredFilter> filters;  // by id

  // Null if there is no such filter.
  [[nodiscard]] const StoredFilter* find(FilterId id) const {
    const auto found = std::ranges::lower_bound(filters, id, {}, &StoredFilter::id);
    return found != filters.end() && found->id == id ? &*found : nullptr;
  }
};

}  // namespace bloomgrid::node
