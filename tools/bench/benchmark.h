#pragma once

#include <bloomgrid/filter_spec.h>

#include <atomic>
#include <cstdint>
#include <optional>

#include "tools/bench/door.h"
#include "tools/bench/driver.h"

namespace bloomgrid::bench {

struct Benchmark {
  FilterSpec spec = {.capacity = 10'000'000, .error_rate = 0.002};
  // Keys to add. Default: those that fill the filter, but no more than take a short while.
  std::optional<std::uint64_t> keys;
  Traffic traffic;
};

struct Report {
  std::uint64_t warm_up_keys = 0;  // added before the timing, to touch the filter's pages
  Measurement adds;
  Measurement lookups;  // of every timed key, and as many strangers
};

// The keys that `benchmark` times the adding of.
std::uint64_t timed_keys(const Benchmark& benchmark);

// Throws kInvalid, naming the cause, for a benchmark that cannot be run.
void validate(const Benchmark& benchmark);

// Times adds, then lookups, on a new filter named bench-RANDOM. However it ends, it drops that
// filter, or says in its error that it could not. `door` was opened with the benchmark's traffic.
Report run(const Benchmark& benchmark, Door& door, const std::atomic<bool>& interrupted);

}  // namespace bloomgrid::bench
