#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "tools/bench/door.h"
#include "tools/bench/request.h"

namespace bloomgrid::bench {

// Yields each request of a run, then nothing. A lookup may cover only members whose add has been
// answered.
using Workload = std::function<std::optional<Request>()>;

// All of `count` pairs or keys from `first`, in order, `batch` to a request.
Workload sweep(Operation operation, std::uint64_t first, std::uint64_t count, std::uint32_t batch);

struct Measurement {
  std::uint64_t keys = 0;
  std::uint64_t strangers = 0;        // keys that the filter did not hold
  std::uint64_t false_positives = 0;  // strangers that it called "maybe" or "seen"
  std::chrono::duration<double> elapsed{};
  // Of a request, from before it is encoded to its last answer.
  std::chrono::nanoseconds p50{};
  std::chrono::nanoseconds p99{};

  [[nodiscard]] double keys_per_second() const {
    return static_cast<double>(keys) / elapsed.count();
  }
  [[nodiscard]] double false_positive_rate() const {
    return static_cast<double>(false_positives) / static_cast<double>(strangers);
  }
};

// Keeps every connection's pipeline full until the workload is answered, and checks each answer.
// Throws kDamaged at a false negative, and kUnavailable soon after `interrupted` is set.
Measurement drive(Door& door, const Traffic& traffic, const Workload& workload,
                  const std::atomic<bool>& interrupted);

}  // namespace bloomgrid::bench
