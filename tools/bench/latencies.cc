#include "tools/bench/latencies.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace bloomgrid::bench {

void Latencies::record(std::chrono::nanoseconds latency) {
  const auto value = static_cast<std::uint64_t>(latency.count());
  const std::uint64_t dropped_bits = std::bit_width(value >> kLeadingBits);
  ++counts_[dropped_bits << kLeadingBits | value >> dropped_bits];
  ++total_;
}

std::chrono::nanoseconds Latencies::quantile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(total_)));
  std::uint64_t bucket = 0;
  for (std::uint64_t reached = counts_[0]; reached < std::min(rank, total_);) {
    reached += counts_[++bucket];
  }
  const std::uint64_t width = std::uint64_t{1} << (bucket >> kLeadingBits);
  const std::uint64_t leading = bucket % (1 << kLeadingBits);
  return std::chrono::nanoseconds(leading * width + width / 2);
}

}  // namespace bloomgrid::bench
