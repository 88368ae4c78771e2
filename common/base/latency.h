#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace bloomgrid {

// How long something has taken, each time. Meant for one writing thread; any thread may read.
struct LatencyHistogram {
  static constexpr std::array<std::int64_t, 16> kBoundsMicros = {
      50,     100,    250,     500,     1'000,   2'500,     5'000,     10'000,
      25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000, 2'500'000, 10'000'000};

  void record(std::chrono::nanoseconds taken) {
    const auto bound = std::ranges::lower_bound(
        kBoundsMicros, std::chrono::ceil<std::chrono::microseconds>(taken).count());
    counts[bound - kBoundsMicros.begin()].fetch_add(1, std::memory_order_relaxed);
    sum_nanos.fetch_add(taken.count(), std::memory_order_relaxed);
  }

  // By the first bound that was not passed; the last counts those past all.
  std::array<std::atomic<std::uint64_t>, kBoundsMicros.size() + 1> counts{};
  std::atomic<std::uint64_t> sum_nanos = 0;
};

}  // namespace bloomgrid
