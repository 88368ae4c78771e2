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

// For each filter. Enough that all but a few small pages in 10,000 are hit, even if a key touches
// only one.
std::uint64_t warm_up_keys(const Benchmark& benchmark) {
  constexpr std::uint64_t kPageBits = 4096 * 8;
  constexpr std::uint64_t kKeysPerPage = 8;
  if (benchmark.existing) return 0;
  const std::uint64_t bits = textbook_size(benchmark.spec.capacity, benchmark.spec.error_rate).bits;
  return std::max<std::uint64_t>(1, bits / kPageBits * kKeysPerPage);
}

// How many distinct keys are left for the timed adds.
std::uint64_t spare_keys(const Benchmark& benchmark) {
  const std::uint64_t pairs = KeyWriter(benchmark.traffic.key_bytes).key_count() / 2;
  const std::uint64_t unskipped = pairs - std::min(pairs, benchmark.from);
  return unskipped - std::min(unskipped, warm_up_keys(benchmark) * benchmark.filters);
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

class Phases {
 public:
  Phases(const Benchmark& benchmark, Door& door, const std::atomic<bool>& interrupted)
      : benchmark_(benchmark), door_(door), interrupted_(interrupted) {}

  Report run(const std::vector<std::string>& names) {
    door_.use(names);
    const std::uint64_t keys = timed_keys(benchmark_);
    if (!benchmark_.existing) warm_up(benchmark_.from + keys);

    Keys held = {benchmark_.from, benchmark_.mix ? (keys + 1) / 2 : keys, benchmark_.traffic.batch,
                 benchmark_.filters};
    if (benchmark_.only != Operation::kLookup) {
      report_.adds = timed(sweep(Operation::kAdd, held));
      held.count = report_.adds.keys;
    }
    if (benchmark_.mix) {
      Keys more = {held.first + held.count, keys - held.count, held.batch, held.filters};
      report_.mixed = timed(
          mix(sweep(Operation::kLookup, held), sweep(Operation::kAdd, more), *benchmark_.mix));
      more.count = report_.mixed.added;
      untimed(sweep(Operation::kLookup, more), benchmark_.traffic.pipeline);
    } else if (benchmark_.only != Operation::kAdd) {
      report_.lookups = timed(sweep(Operation::kLookup, held));
    }
    return report_;
  }

 private:
  void warm_up(std::uint64_t first) {
    report_.first_add = untimed(sweep(Operation::kAdd, {first, 1}));
    report_.first_lookup = untimed(sweep(Operation::kLookup, {first, 1, 2}));
    // In batches whatever the traffic: one key at a time, a large filter would take an hour.
    const std::uint64_t each = warm_up_keys(benchmark_);
    const auto batch = static_cast<std::uint32_t>(std::min<std::uint64_t>(
        {each, Traffic{}.batch, largest_batch(benchmark_.traffic.key_bytes)}));
    report_.warm_up_keys = each * benchmark_.filters;
    untimed(
        sweep(Operation::kAdd, {first + 1, report_.warm_up_keys - 1, batch, benchmark_.filters}));
  }

  Measurement timed(const Workload& workload) {
    return drive(door_, benchmark_.traffic, benchmark_.pace, workload, interrupted_);
  }

  Measurement untimed(const Workload& workload, std::uint32_t pipeline = 1) {
    const Traffic traffic = {.connections = benchmark_.traffic.connections, .pipeline = pipeline};
    return drive(door_, traffic, {}, workload, interrupted_);
  }

  const Benchmark& benchmark_;
  Door& door_;
  const std::atomic<bool>& interrupted_;
  Report report_;
};

void require(bool condition, const char* otherwise) {
  if (!condition) throw Error(ErrorCode::kInvalid, otherwise);
}

}  // namespace

std::uint64_t timed_keys(const Benchmark& benchmark) {
  constexpr std::uint64_t kMostKeys = 10'000'000;
  constexpr std::uint64_t kMostRequests = 100'000;
  if (benchmark.keys) return *benchmark.keys;
  const std::uint32_t batch = benchmark.traffic.batch;
  std::uint64_t room =
      std::max<std::uint64_t>(1, benchmark.spec.capacity - warm_up_keys(benchmark));
  // Whole batches, or some filters would get more than their share, and grow.
  if (benchmark.filters > 1 && room > batch) room -= room % batch;
  room = std::min(room * benchmark.filters, spare_keys(benchmark));
  return benchmark.pace.time_limit ? room : std::min({room, kMostKeys, kMostRequests * batch});
}

void validate(const Benchmark& benchmark) {
  constexpr std::uint64_t kMostFilters = 100'000;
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
  require_range("the number of filters", benchmark.filters, 1, kMostFilters);
  require_range(fmt::format("the number of {}-byte keys", traffic.key_bytes), timed_keys(benchmark),
                1, spare_keys(benchmark));
  require(benchmark.pace.rate != 0U, "--rate must be above 0");
  require(!benchmark.mix || !benchmark.only, "--mix cannot be given with --only");
  require(!benchmark.existing || benchmark.filters == 1, "--filter cannot be given with --filters");
  require(benchmark.only != Operation::kLookup || (benchmark.existing && benchmark.keys),
          "--only lookups needs the --filter and the --keys that an earlier run added");
}

Report run(const Benchmark& benchmark, Door& door, const std::atomic<bool>& interrupted) {
  Phases phases(benchmark, door, interrupted);
  if (benchmark.existing) return phases.run({*benchmark.existing});

  std::random_device random;
  const std::string stem = fmt::format("bench-{:08x}", random());
  std::vector<std::string> names;
  Result<Report> report = attempt([&] {
    while (names.size() < benchmark.filters) {
      if (interrupted) throw Error(ErrorCode::kUnavailable, "interrupted");
      std::string name =
          benchmark.filters == 1 ? stem : fmt::format("{}-{:05}", stem, names.size());
      door.create(name, benchmark.spec);
      names.push_back(std::move(name));
    }
    return phases.run(names);
  });
  const Status dropped = attempt([&] {
    for (; !names.empty(); names.pop_back()) door.drop(names.back());
    return Ok{};
  });
  if (!dropped.ok()) {
    const Error& cause = report.ok() ? dropped.error() : report.error();
    const std::string left =
        names.size() == 1 ? "filter " + names.front() : "filters " + stem + "-*";
    throw Error(cause.code(),
                fmt::format("{}; the {} may be left on the server", cause.what(), left));
  }
  return *report;
}

}  // namespace bloomgrid::bench
