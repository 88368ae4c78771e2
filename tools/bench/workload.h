#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "tools/bench/request.h"

namespace bloomgrid::bench {

// Yields each request of a phase, then nothing. A lookup may cover only members whose add has been
// answered.
using Workload = std::function<std::optional<Request>()>;

// The members of `count` pairs from pair `first`. The filters take `batch` of them in turn.
struct Keys {
  std::uint64_t first = 0;
  std::uint64_t count = 0;
  std::uint32_t batch = 1;
  std::uint32_t filters = 1;
};

// Adds the members, or looks up both keys of each pair: in order, `batch` keys to a request.
Workload sweep(Operation operation, Keys keys);

// Takes `share` of its requests from `lookups`, evenly spread, until either has run out.
Workload mix(Workload lookups, Workload adds, double share);

}  // namespace bloomgrid::bench
