#pragma once

#include <array>
#include <chrono>
#include <cstdint>

namespace bloomgrid::bench {

// A histogram of durations in constant memory, true to within 1%.
class Latencies {
 public:
  void record(std::chrono::nanoseconds latency);
  // The least latency that `share` of those recorded do not pass; 0 if there are none.
  [[nodiscard]] std::chrono::nanoseconds quantile(double share) const;

 private:
  // A bucket is named by a duration's leading bits and the number of bits that follow them.
  static constexpr int kLeadingBits = 7;

  std::array<std::uint64_t, 64 << kLeadingBits> counts_{};
  std::uint64_t total_ = 0;
};

}  // namespace bloomgrid::bench
