#pragma once

#include <bloomgrid/filter_spec.h>

#include <cstdint>

namespace bloomgrid::tools {

struct KernelRates {
  double random_lines_per_s = 0;  // the limit: prefetched reads of random lines of the same memory
  double lookups_per_s = 0;       // half of them for keys that were added
  double adds_per_s = 0;
};

// Times `keys` adds, lookups and line reads on the calling thread, in batches of 1,000, on a filter
// in memory whose pages have all been touched. Throws Error if the filter cannot be made or cannot
// take the keys, or if it answers wrongly.
KernelRates measure_kernel(const FilterSpec& spec, std::uint64_t keys);

}  // namespace bloomgrid::tools
