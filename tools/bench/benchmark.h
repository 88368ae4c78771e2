#pragma once

#include <bloomgrid/filter_spec.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "tools/bench/door.h"
#include "tools/bench/driver.h"

namespace bloomgrid::bench {

struct Benchmark {
  FilterSpec spec = {.capacity = 10'000'000, .error_rate = 0.002};
  // Keys to add. Default: those that fill the filter, but no more than take a short while.
  std::optional<std::uint64_t> keys;
  Traffic traffic;
  Pace pace;                  // of each timed phase
  std::uint32_t filters = 1;  // each of `spec`, taking batches in turn
  // Replaces the lookups with a phase in which this share of the requests are those lookups, and
  // the rest add more keys.
  std::optional<double> mix;
  // A filter to use as it is, and to leave with the keys in it.
  std::optional<std::string> existing;
  std::uint64_t from = 0;         // keys to skip, such as those that earlier runs added to it
  std::optional<Operation> only;  // lookups alone are of keys that an earlier run added
};

// What was not run has no keys.
struct Report {
  // Of one key, alone, straight after the filters were made.
  Measurement first_add;
  Measurement first_lookup;
  std::uint64_t warm_up_keys = 0;  // that one, and those added to touch the filters' pages
  Measurement adds;
  Measurement lookups;  // of the added keys, and as many strangers
  Measurement mixed;
};

// The most keys that `benchmark` times the adding of.
std::uint64_t timed_keys(const Benchmark& benchmark);

// Throws kInvalid, naming the cause, for a benchmark that cannot be run.
void validate(const Benchmark& benchmark);

// Times adds, then lookups, on new filters named bench-RANDOM. However it ends, it drops them, or
// says in its error that it could not. `door` was opened with the benchmark's traffic.
Report run(const Benchmark& benchmark, Door& door, const std::atomic<bool>& interrupted);

}  // namespace bloomgrid::bench
