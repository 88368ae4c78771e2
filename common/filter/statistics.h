#pragma once

#include <bloomgrid/filter_info.h>

#include <array>
#include <cstdint>

#include "common/filter/plan.h"

namespace bloomgrid {

// Sums over some of a filter's partitions. Those of disjoint partitions add up.
struct FilterStats {
  std::uint32_t partitions = 0;
  std::uint32_t layers = 0;  // the most in any partition
  std::uint64_t bits = 0;
  std::uint64_t grown_capacity = 0;  // key limits of the layers after the first
  std::uint64_t inserted = 0;
  // These three are zero unless the bits were read.
  std::uint64_t bits_set = 0;
  double estimated_count = 0;
  double error_rate_sum = 0;  // of each partition's false positive rate

  FilterStats& operator+=(const FilterStats& other);
};

enum class StatsDepth : std::uint16_t { kCounters = 0, kBits = 1 };

// How many of a layer's lines have each number of bits set.
using FillHistogram = std::array<std::uint64_t, kLineBits + 1>;

// Adds the next layer's bits to the statistics of one partition, in which it took `count` new keys.
void add_layer_estimates(FilterStats& partition, const LayerShape& shape, std::uint64_t count,
                         const FillHistogram& fills);

// `stats` covers every partition. The name is left empty.
FilterInfo summarise(const FilterPlan& plan, const FilterStats& stats, StatsDepth depth);

}  // namespace bloomgrid
