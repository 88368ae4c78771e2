#include "tools/bench/workload.h"

#include <algorithm>
#include <utility>

namespace bloomgrid::bench {

Workload sweep(Operation operation, Keys keys) {
  const std::uint64_t per_pair = operation == Operation::kAdd ? 1 : 2;
  return [=, requests = std::uint64_t{0}]() mutable -> std::optional<Request> {
    const std::uint64_t done = requests * keys.batch;
    if (done >= keys.count * per_pair) return std::nullopt;
    const std::uint64_t size = std::min<std::uint64_t>(keys.batch, keys.count * per_pair - done);
    return Request{.operation = operation,
                   .count = static_cast<std::uint32_t>(size),
                   .first = keys.first * per_pair + done,
                   .filter = static_cast<std::uint32_t>(requests++ / per_pair % keys.filters)};
  };
}

Workload mix(Workload lookups, Workload adds, double share) {
  return [lookups = std::move(lookups), adds = std::move(adds), share, owed = 1.0]() mutable {
    const bool looks = owed >= 1;
    owed += share - (looks ? 1 : 0);
    return looks ? lookups() : adds();
  };
}

}  // namespace bloomgrid::bench
