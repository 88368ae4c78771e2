#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "common/base/ids.h"
#include "common/filter/digest.h"
#include "common/filter/mark.h"
#include "common/filter/plan.h"

// Every change to what a node holds is one of these. Each carries decisions already made, so
// replaying it decides nothing.
namespace bloomgrid::node {

// Opens these partitions of a filter, making the filter if it is not held yet.
struct OpenPartitions {
  FilterId filter{};
  FilterPlan plan;
  std::vector<std::uint32_t> partitions;
  std::string label;  // kept with a new filter; opaque to storage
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

// The node's view of the slot map, opaque to storage. The last one stands.
struct SetRoles {
  std::string encoded;
};

using LogRecord = std::variant<OpenPartitions, ClosePartitions, DropFilter, AddKeys, SetRoles>;

}  // namespace bloomgrid::node
