#include <fmt/core.h>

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

std::string heading(std::string_view door, const FilterSpec& spec) {
  return fmt::format("{}, on a filter for {} at {}\n", door, count_of(spec.capacity, "key"),
                     format_percent(spec.error_rate));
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

void print_json(const BenchOptions& options, const bench::Report& report) {
  const auto measurement_json = [](const bench::Measurement& phase) -> boost::json::object {
    return {{"keys", phase.keys},
            {"seconds", phase.elapsed.count()},
            {"keys_per_second", phase.keys_per_second()},
            {"p50_us", microseconds(phase.p50)},
            {"p99_us", microseconds(phase.p99)},
            {"false_positive_rate", phase.false_positive_rate()}};
  };
  const auto& [spec, keys, traffic] = options.benchmark;
  boost::json::object json = heading_json(options.resp   ? "resp"
                                          : options.http ? "http"
                                                         : "sdk",
                                          spec);
  if (!options.resp) json["layout"] = layout_name(spec.layout);
  json.insert({{"batch", traffic.batch},
               {"connections", traffic.connections},
               {"pipeline", traffic.pipeline},
               {"key_bytes", traffic.key_bytes},
               {"warm_up_keys", report.warm_up_keys},
               {"adds", measurement_json(report.adds)},
               {"lookups", measurement_json(report.lookups)}});
  print(json_line(json));
}

void print_text(const BenchOptions& options, const bench::Report& report) {
  const auto row = [](const char* name, const bench::Measurement& phase) -> Table::value_type {
    return {name, format_count(phase.keys), per_second(phase.keys_per_second()),
            fmt::format("{:.3f} ms", microseconds(phase.p50) / 1000),
            fmt::format("{:.3f} ms", microseconds(phase.p99) / 1000)};
  };
  const auto& [spec, keys, traffic] = options.benchmark;
  print(heading(options.resp ? "RESP" : options.http ? "HTTP" : "The SDK", spec));
  print(fmt::format("{} of {} bytes a request, {}, pipeline depth {}\n\n",
                    count_of(traffic.batch, "key"), traffic.key_bytes,
                    count_of(traffic.connections, "connection"), traffic.pipeline));
  print_table({{"", "keys", "keys/s", "request p50", "request p99"},
               row("adds", report.adds),
               row("lookups", report.lookups)});
  const auto held = static_cast<double>(report.warm_up_keys + report.adds.keys);
  print(fmt::format(
      "\nEvery added key was found. False positives at {:.1f}% of capacity: {:.4f}% "
      "({} of {}).\n",
      100 * held / static_cast<double>(spec.capacity), 100 * report.lookups.false_positive_rate(),
      format_count(report.lookups.false_positives), format_count(report.lookups.strangers)));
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

void run_bench(const BenchOptions& options) {
  if (options.kernel && (options.resp || options.benchmark.traffic != bench::Traffic{})) {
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
  options.kernel ? bench_kernel(options) : bench_server(options);
}

Flags bench_flags(BenchOptions& options) {
  auto& [spec, keys, traffic] = options.benchmark;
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
      option("--layout", "LAYOUT", "balanced (default), fast or classic", spec.layout,
             parse_layout),
      option("--keys", "N", "Keys to add (default: to capacity, within 10M keys and 100k requests)",
             keys, parse_count),
      option("--batch", "N", "Keys in a request (default 1000); 1 uses BF.ADD and BF.EXISTS",
             traffic.batch, parse),
      option("--connections", "N", "Connections (default 4)", traffic.connections, parse),
      option("--pipeline", "N", "Requests in flight on each connection (default 1)",
             traffic.pipeline, parse),
      option("--key-size", "BYTES", "Of each key (default 11, at least 8)", traffic.key_bytes,
             parse_bytes)};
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
  bloomgrid bench --http 127.0.0.1:7480
  bloomgrid bench --kernel --capacity 1.4e9 --keys 100M)",
      .flags = join({bench_flags(*options), client_flags(options->client)}),
      .run = [options] { run_bench(*options); },
      .subcommands = {keys_command()}};
}

}  // namespace bloomgrid::tools
