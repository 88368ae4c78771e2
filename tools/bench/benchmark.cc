#include "tools/bench/benchmark.h"

#include <bloomgrid/limits.h>
#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <string_view>

#include "common/base/result.h"
#include "common/base/units.h"
#include "common/filter/plan.h"

namespace bloomgrid::bench {
namespace {

// Enough that all but a few small pages in 10,000 are hit, even if a key touches only one.
std::uint64_t warm_up_keys(const FilterSpec& spec) {
  constexpr std::uint64_t kPageBits = 4096 * 8;
  constexpr std::uint64_t kKeysPerPage = 8;
  return textbook_size(spec.capacity, spec.error_rate).bits / kPageBits * kKeysPerPage;
}

// The most keys that keep a request, with any protocol's framing, within the limits.
std::uint32_t largest_batch(std::size_t key_bytes) {
  constexpr std::size_t kFramingBytes = 16;
  const std::size_t fitting = limits::kRequestBytes / (key_bytes + kFramingBytes);
  return static_cast<std::uint32_t>(std::min(fitting, limits::kKeysPerCall));
}

void require_range(std::string_view what, std::uint64_t value, std::uint64_t low,
                   std::uint64_t high) {
  if (value >= low && value <= high) return;
  throw Error(ErrorCode::kInvalid,
              fmt::format("{} must be from {} to {}, not {}", what, format_count(low),
                          format_count(high), format_count(value)));
}

Report measure(const Benchmark& benchmark, Door& door, const std::atomic<bool>& interrupted) {
  const Traffic& traffic = benchmark.traffic;
  const std::uint64_t keys = timed_keys(benchmark);
  Report report = {.warm_up_keys = warm_up_keys(benchmark.spec)};

  // In batches whatever the traffic: one key at a time, a large filter would take an hour.
  Traffic bulk = {.connections = traffic.connections};
  bulk.batch = std::min(bulk.batch, largest_batch(traffic.key_bytes));
  drive(door, bulk, sweep(Operation::kAdd, keys, report.warm_up_keys, bulk.batch), interrupted);

  report.adds = drive(door, traffic, sweep(Operation::kAdd, 0, keys, traffic.batch), interrupted);
  report.lookups =
      drive(door, traffic, sweep(Operation::kLookup, 0, 2 * keys, traffic.batch), interrupted);
  return report;
}

}  // namespace

std::uint64_t timed_keys(const Benchmark& benchmark) {
  constexpr std::uint64_t kMostKeys = 10'000'000;
  constexpr std::uint64_t kMostRequests = 100'000;
  const std::uint64_t room = benchmark.spec.capacity - warm_up_keys(benchmark.spec);
  return benchmark.keys.value_or(
      std::min({room, kMostKeys, kMostRequests * benchmark.traffic.batch}));
}

void validate(const Benchmark& benchmark) {
  constexpr std::uint64_t kMostConnections = 10'000;
  constexpr std::uint64_t kMostRequestsInFlight = 1'000'000;
  constexpr std::uint64_t kMostBytesInFlight = std::uint64_t{1} << 30;

  plan_filter(benchmark.spec);
  const Traffic& traffic = benchmark.traffic;
  require_range("the key size", traffic.key_bytes, kMinKeyBytes, limits::kKeyBytes);
  require_range("the batch size", traffic.batch, 1, largest_batch(traffic.key_bytes));
  const std::uint64_t requests =
      std::min(kMostRequestsInFlight, kMostBytesInFlight / (traffic.batch * traffic.key_bytes));
  require_range("the connections", traffic.connections, 1, std::min(kMostConnections, requests));
  require_range("the pipeline depth", traffic.pipeline, 1, requests / traffic.connections);
  const std::uint64_t pairs = KeyWriter(traffic.key_bytes).key_count() / 2;
  require_range(fmt::format("the number of {}-byte keys", traffic.key_bytes), timed_keys(benchmark),
                1, pairs - std::min(pairs, warm_up_keys(benchmark.spec)));
}

Report run(const Benchmark& benchmark, Door& door, const std::atomic<bool>& interrupted) {
  std::random_device random;
  const std::string name = fmt::format("bench-{:08x}", random());
  door.create(name, benchmark.spec);

  Result<Report> report = attempt([&] { return measure(benchmark, door, interrupted); });
  const Status dropped = attempt([&] {
    door.drop();
    return Ok{};
  });
  if (!dropped.ok()) {
    const Error& cause = report.ok() ? dropped.error() : report.error();
    throw Error(cause.code(),
                fmt::format("{}; the filter {} may be left on the server", cause.what(), name));
  }
  return *report;
}

}  // namespace bloomgrid::bench
