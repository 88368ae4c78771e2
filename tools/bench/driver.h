#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

#include "tools/bench/door.h"
#include "tools/bench/workload.h"

namespace bloomgrid::bench {

struct Pace {
  // In keys a second. Without one, a request leaves as soon as a connection has room for it.
  std::optional<std::uint64_t> rate;
  // No request leaves after this long.
  std::optional<std::chrono::milliseconds> time_limit;
};

struct Measurement {
  std::uint64_t keys = 0;
  std::uint64_t added = 0;            // of those keys
  std::uint64_t strangers = 0;        // keys that the filter did not hold
  std::uint64_t false_positives = 0;  // strangers that it called "maybe" or "seen"
  std::chrono::duration<double> elapsed{};
  // Of a request, to its last answer from before it is encoded, or from when a rate made it due.
  std::chrono::nanoseconds first{};  // the first to be answered
  std::chrono::nanoseconds p50{};
  std::chrono::nanoseconds p99{};

  [[nodiscard]] double keys_per_second() const {
    return static_cast<double>(keys) / elapsed.count();
  }
  [[nodiscard]] double false_positive_rate() const {
    return strangers == 0 ? 0
                          : static_cast<double>(false_positives) / static_cast<double>(strangers);
  }
};

// Sends the workload at that pace, waits until all that it sent is answered, and checks each
// answer. Throws kDamaged at a false negative, and kUnavailable soon after `interrupted` is set.
Measurement drive(Door& door, const Traffic& traffic, const Pace& pace, const Workload& workload,
                  const std::atomic<bool>& interrupted);

}  // namespace bloomgrid::bench
