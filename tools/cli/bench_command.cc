#include <fmt/core.h>

#include <array>
#include <atomic>
#include <csignal>
#include <memory>

#include "common/base/numbers.h"
#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/bench/benchmark.h"
#include "tools/bench/kernel_bench.h"
#include "tools/bench/keys.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/spec_flags.h"

namespace bloomgrid::tools {
namespace {

struct BenchOptions {
  bench::Benchmark benchmark;
  ClientSettings client;
  bool kernel = false;
  bool coroutines = false;
  std::optional<std::string> resp;
  std::optional<std::string> http;
};

std::atomic<bool> interrupted = false;

// The first signal lets the benchmark drop its filter; a second of its kind ends the process.
void catch_interrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaction(number, &action, nullptr);
}

std::string per_second(double rate) { return format_count(static_cast<std::uint64_t>(rate)); }

double microseconds(std::chrono::nanoseconds latency) {
  return std::chrono::duration<double, std::micro>(latency).count();
}

std::string heading(std::string_view door, const FilterSpec& spec, std::uint32_t filters = 1) {
  return fmt::format("{}, on {} for {} at {}\n", door, count_of(filters, "filter"),
                     count_of(spec.capacity, "key"), format_percent(spec.error_rate));
}

boost::json::object heading_json(std::string_view door, const FilterSpec& spec) {
  return {{"door", door}, {"capacity", spec.capacity}, {"error_rate", spec.error_rate}};
}

void bench_kernel(const BenchOptions& options) {
  const FilterSpec& spec = options.benchmark.spec;
  const std::uint64_t keys = bench::timed_keys(options.benchmark);
  const KernelRates rates = measure_kernel(spec, keys);
  if (options.client.json) {
    boost::json::object json = heading_json("kernel", spec);
    json["layout"] = layout_name(spec.layout);
    json["adds"] = {{"keys", keys}, {"keys_per_second", rates.adds_per_s}};
    json["lookups"] = {{"keys", keys}, {"keys_per_second", rates.lookups_per_s}};
    json["random_lines_per_second"] = rates.random_lines_per_s;
    return print(json_line(json));
  }
  const auto row = [&rates](const char* name, double rate) -> Table::value_type {
    return {name, per_second(rate), fmt::format("{:.0f}%", 100 * rate / rates.random_lines_per_s)};
  };
  print(heading(fmt::format("The {} kernel", layout_name(spec.layout)), spec) + "\n");
  print_table({{"", "per second", "of the memory's limit"},
               row("adds", rates.adds_per_s),
               row("lookups", rates.lookups_per_s),
               row("random cache lines", rates.random_lines_per_s)});
}

// Those that ran, by name.
auto timed_phases(const bench::Report& report) {
  std::vector<std::pair<const char*, bench::Measurement>> phases = {
      {"adds", report.adds}, {"lookups", report.lookups}, {"mixed", report.mixed}};
  std::erase_if(phases, [](const auto& phase) { return phase.second.keys == 0; });
  return phases;
}

void print_json(const BenchOptions& options, const bench::Report& report) {
  const FilterSpec& spec = options.benchmark.spec;
  const bench::Traffic& traffic = options.benchmark.traffic;
  boost::json::object json = heading_json(options.resp   ? "resp"
                                          : options.http ? "http"
                                                         : "sdk",
                                          spec);
  if (!options.resp) json["layout"] = layout_name(spec.layout);
  json.insert({{"batch", traffic.batch},
               {"connections", traffic.connections},
               {"pipeline", traffic.pipeline},
               {"key_bytes", traffic.key_bytes},
               {"filters", options.benchmark.filters},
               {"warm_up_keys", report.warm_up_keys}});
  if (options.benchmark.existing) {
    for (const char* unknown : {"capacity", "error_rate", "layout"}) json.erase(unknown);
  } else {
    json["first_add_us"] = microseconds(report.first_add.first);
    json["first_lookup_us"] = microseconds(report.first_lookup.first);
  }
  for (const auto& [name, phase] : timed_phases(report)) {
    json[name] = {{"keys", phase.keys},
                  {"added", phase.added},
                  {"seconds", phase.elapsed.count()},
                  {"keys_per_second", phase.keys_per_second()},
                  {"first_us", microseconds(phase.first)},
                  {"p50_us", microseconds(phase.p50)},
                  {"p99_us", microseconds(phase.p99)},
                  {"false_positive_rate", phase.false_positive_rate()}};
  }
  print(json_line(json));
}

std::string milliseconds(std::chrono::nanoseconds latency) {
  return fmt::format("{:.3f} ms", microseconds(latency) / 1000);
}

void print_text(const BenchOptions& options, const bench::Report& report) {
  const bench::Benchmark& benchmark = options.benchmark;
  const bench::Traffic& traffic = benchmark.traffic;
  const char* door = options.resp ? "RESP" : options.http ? "HTTP" : "The SDK";
  print(benchmark.existing ? fmt::format("{}, on the filter {}\n", door, quote(*benchmark.existing))
                           : heading(door, benchmark.spec, benchmark.filters));
  print(fmt::format("{} of {} bytes a request, {}, pipeline depth {}\n\n",
                    count_of(traffic.batch, "key"), traffic.key_bytes,
                    count_of(traffic.connections, "connection"), traffic.pipeline));
  Table table = {{"", "keys", "keys/s", "request p50", "request p99"}};
  for (const auto& [name, phase] : timed_phases(report)) {
    table.push_back({name, format_count(phase.keys), per_second(phase.keys_per_second()),
                     milliseconds(phase.p50), milliseconds(phase.p99)});
  }
  print_table(table);
  std::string fill;
  if (!benchmark.existing) {
    print(fmt::format("\nAfter the create, the first add took {} and the first lookup {}.",
                      milliseconds(report.first_add.first),
                      milliseconds(report.first_lookup.first)));
    const auto held =
        static_cast<double>(report.warm_up_keys + report.adds.keys + report.mixed.added);
    fill = fmt::format(" at {:.1f}% of capacity", 100 * held / benchmark.filters /
                                                      static_cast<double>(benchmark.spec.capacity));
  }
  if (const bench::Measurement& reads = benchmark.mix ? report.mixed : report.lookups;
      reads.keys > 0) {
    print(fmt::format("\nNo added key was reported absent. False positives{}: {:.4f}% ({} of {}).",
                      fill, 100 * reads.false_positive_rate(), format_count(reads.false_positives),
                      format_count(reads.strangers)));
  }
  print("\n");
}

void bench_server(BenchOptions options) {
  const ClientOptions& connection = options.client.connection;
  bench::Traffic& traffic = options.benchmark.traffic;
  traffic.timeout = connection.timeout;
  const auto door = options.resp         ? bench::open_resp_door(*options.resp, connection, traffic)
                    : options.http       ? bench::open_http_door(*options.http, connection, traffic)
                    : options.coroutines ? bench::open_coroutine_door(connection, traffic)
                                         : bench::open_sdk_door(connection, traffic);
  catch_interrupts();
  const bench::Report report = bench::run(options.benchmark, *door, interrupted);
  options.client.json ? print_json(options, report) : print_text(options, report);
}

void check_flags(const BenchOptions& options) {
  const bench::Benchmark& benchmark = options.benchmark;
  const bool shapes_load = benchmark.traffic != bench::Traffic{} || benchmark.pace.rate ||
                           benchmark.pace.time_limit || benchmark.filters != 1 || benchmark.mix ||
                           benchmark.existing || benchmark.from != 0 || benchmark.only;
  if (options.kernel && (options.resp || shapes_load)) {
    throw Error(ErrorCode::kInvalid,
                "--kernel takes only --capacity, --error-rate, --layout, --keys and --json");
  }
  if (options.resp && options.benchmark.spec.layout != Layout::kBalanced) {
    throw Error(ErrorCode::kInvalid, "--layout cannot be given with --resp: BF.RESERVE has none");
  }
  if (options.coroutines && (options.kernel || options.resp)) {
    throw Error(ErrorCode::kInvalid, "--coroutines goes through the SDK, not --kernel or --resp");
  }
  if (options.http && (options.kernel || options.resp || options.coroutines)) {
    throw Error(ErrorCode::kInvalid,
                "--http cannot be given with --kernel, --resp or --coroutines");
  }
  bench::validate(options.benchmark);
}

Flag phase_flag(std::optional<bench::Operation>& only) {
  constexpr std::array<std::string_view, 2> kPhases = {"adds", "lookups"};
  return choice("--only", "PHASE", "adds, or lookups of the --keys that an earlier run added",
                kPhases, [&only](std::size_t index) {
                  only = index == 0 ? bench::Operation::kAdd : bench::Operation::kLookup;
                });
}

Flags bench_flags(BenchOptions& options) {
  auto& [spec, keys, traffic, pace, filters, mix, existing, from, only] = options.benchmark;
  const auto parse = parse_bounded<std::uint32_t>;
  return {
      toggle("--kernel", "Time the filter in this process, with no server", options.kernel),
      option("--resp", "HOST:PORT", "Time a server's BF.* commands: Bloomgrid's or any other's",
             options.resp),
      option("--http", "HOST:PORT", "Time JSON batches on a router's HTTP port", options.http),
      toggle("--coroutines", "Each connection is a coroutine, and all share one SDK handle",
             options.coroutines),
      option("--capacity", "N", "Of the filter (default 10M)", spec.capacity, parse_count),
      option("--error-rate", "P", "Of the filter (default 0.2%)", spec.error_rate, parse_rate),
      layout_flag(spec.layout),
      option("--keys", "N", "Keys to add (default: to capacity, within 10M keys and 100k requests)",
             keys, parse_count),
      option("--batch", "N", "Keys in a request (default 1000); 1 uses BF.ADD and BF.EXISTS",
             traffic.batch, parse),
      option("--connections", "N", "Connections (default 4)", traffic.connections, parse),
      option("--pipeline", "N", "Requests in flight on each connection (default 1)",
             traffic.pipeline, parse),
      option("--key-size", "BYTES", "Of each key (default 11, at least 8)", traffic.key_bytes,
             parse_bytes),
      option("--seconds", "TIME",
             "End each timed phase after this long; --keys is then to capacity", pace.time_limit,
             parse_duration),
      option("--rate", "N", "Send this many keys a second; latencies count from when each was due",
             pace.rate, parse_count),
      option("--mix", "SHARE", "Interleave the lookups with more adds, as this share of requests",
             mix, parse_rate),
      option("--filters", "N", "Spread the batches over this many filters (default 1)", filters,
             parse),
      option("--filter", "NAME", "Use this filter as it is; the test keys stay in it for good",
             existing),
      option("--from", "I", "Skip this many keys, such as those that earlier runs added", from,
             parse_count),
      phase_flag(only)};
}

Command keys_command() {
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t count = 0;
  };
  auto range = std::make_shared<Range>();
  return {.name = "keys",
          .summary = "Print distinct 11-digit numbers, one a line",
          .details = R"(Example:
  bloomgrid bench keys --count 10M | bloomgrid add phones --file -
  bloomgrid bench keys --count 1M --from 10M | bloomgrid check phones --file - --count)",
          .flags = {required(option("--count", "N", "How many", range->count, parse_count)),
                    option("--from", "I", "How many to skip first", range->first, parse_count)},
          .run = [range] { bench::write_key_lines(range->first, range->count, print); }};
}

}  // namespace

Command bench_command() {
  auto options = std::make_shared<BenchOptions>();
  return {
      .name = "bench",
      .summary = "Measure speed, latency and the error rate",
      .details =
          R"(Makes a filter named bench-RANDOM and touches its pages, then times adds of new keys, and
lookups of those keys among as many others. A false negative is a failure. The filter is
dropped afterwards, also on Ctrl-C. Without --kernel, --resp or --http, it goes through the SDK.

Examples:
  bloomgrid bench
  bloomgrid bench --resp 127.0.0.1:7379 --batch 1 --connections 50 --pipeline 64
  bloomgrid bench --mix 90% --rate 1M --seconds 5 --pipeline 16
  bloomgrid bench --capacity 1k --filters 500 --batch 100
  bloomgrid bench --http 127.0.0.1:7480
  bloomgrid bench --kernel --capacity 1.4e9 --keys 100M)",
      .flags = join({bench_flags(*options), client_flags(options->client)}),
      .check = [options] { check_flags(*options); },
      .run = [options] { options->kernel ? bench_kernel(*options) : bench_server(*options); },
      .subcommands = {keys_command()}};
}

}  // namespace bloomgrid::tools
