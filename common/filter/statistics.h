#pragma once

#include <bloomgrid/filter_info.h>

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

// `stats` covers every partition. The name is left empty.
FilterInfo summarise(const FilterPlan& plan, const FilterStats& stats, StatsDepth depth);

}  // namespace bloomgrid
