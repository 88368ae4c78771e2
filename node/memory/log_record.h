#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "common/base/ids.h"
#include "common/filter/digest.h"
#include "common/filter/extent.h"
#include "common/filter/mark.h"
#include "common/filter/window.h"

// Every change to what a node holds is one of these. Each carries decisions already made, so
// replaying it decides nothing.
namespace bloomgrid::node {

// Opens these partitions of a filter, making the filter if it is not held yet.
struct OpenPartitions {
  FilterId filter{};
  FilterPlan plan;
  std::vector<std::uint32_t> partitions;
  // Opaque to storage. Kept with a new filter, and in place of one with a lower version.
  std::string label;
  std::uint64_t version = 0;
  Generation generation;
};

// Frees these partitions; the filter stays, even with none.
struct ClosePartitions {
  FilterId filter{};
  std::vector<std::uint32_t> partitions;
};

struct DropFilter {
  FilterId filter{};
};

// One batch of adds to one filter. A backup applies the same digests and marks.
struct AddKeys {
  FilterId filter{};
  std::vector<Digest> digests;
  std::vector<Mark> marks;
};

struct MergeExtent {
  FilterId filter{};
  ExtentPtr extent;
};

// The node's view of the slot map, opaque to storage. The last one stands.
struct SetRoles {
  std::string encoded;
};

using LogRecord =
    std::variant<OpenPartitions, ClosePartitions, DropFilter, AddKeys, MergeExtent, SetRoles>;

}  // namespace bloomgrid::node
