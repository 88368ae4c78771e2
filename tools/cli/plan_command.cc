#include <bloomgrid/error.h>
#include <fmt/core.h>

#include <memory>

#include "common/base/units.h"
#include "common/filter/window.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/spec_flags.h"

namespace bloomgrid::tools {
namespace {

struct PlanOptions {
  FilterSpec spec;
  bool json = false;
};

// What growing once adds to the whole filter.
struct Growth {
  std::uint64_t bytes = 0;
  std::uint64_t keys = 0;
};

std::optional<Growth> first_growth(const FilterPlan& plan) {
  try {
    const LayerShape layer = plan_layer(plan, 1);
    return Growth{.bytes = layer.bytes() * plan.spec.partitions,
                  .keys = layer.key_limit * plan.spec.partitions};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFull) throw;
    return std::nullopt;
  }
}

void show_plan(const PlanOptions& options) {
  const FilterPlan plan = plan_filter(options.spec);
  const FilterSpec& spec = plan.spec;
  const LayerShape& layer = plan.first_layer;
  const TextbookSize textbook = textbook_size(spec.capacity, spec.error_rate);
  const std::optional<Growth> growth = first_growth(plan);
  const std::uint64_t bits = peak_bytes(plan) * 8;

  if (options.json) {
    boost::json::object json = spec_json(spec);
    json.insert({{"bits", bits},
                 {"bytes", bits / 8},
                 {"hashes", layer.hashes()},
                 {"lines_per_key", layer.lines_per_key},
                 {"textbook_bits", textbook.bits},
                 {"textbook_hashes", textbook.hashes},
                 {"next_layer", nullptr}});
    if (growth) json["next_layer"] = {{"bytes", growth->bytes}, {"capacity", growth->keys}};
    return print(json_line(json));
  }

  const auto per_key = [&spec](std::uint64_t total) {
    return fmt::format("{:.2f}", static_cast<double>(total) / static_cast<double>(spec.capacity));
  };
  const double excess = static_cast<double>(bits) / static_cast<double>(textbook.bits) - 1;
  print(describe(spec) + "\n\n");
  print_table({
      {"", "textbook", "bloomgrid"},
      {"bits (m)", format_count(textbook.bits),
       fmt::format("{} ({:+.1f}%)", format_count(bits), excess * 100)},
      {"hashes (k)", format_count(textbook.hashes), format_count(layer.hashes())},
      {"cache lines per key", format_count(textbook.hashes), format_count(layer.lines_per_key)},
      {"bits per key", per_key(textbook.bits), per_key(bits)},
      {"memory", format_bytes((textbook.bits + 7) / 8), format_bytes(bits / 8)},
  });
  if (spec.window_millis != 0) {
    return print(fmt::format(
        "\nThat is for {} generations of {}, each with the hashes and lines above.\n{}\n",
        Window::kMostGenerations, format_bytes(plan.bytes()),
        growth ? "One that gets over a quarter of the capacity grows, until it expires."
               : "One that gets more than the capacity refuses new keys."));
  }
  print(growth ? fmt::format("\nPast its capacity, the next layer takes {} for another {}.\n",
                             format_bytes(growth->bytes), count_of(growth->keys, "key"))
               : "\nPast its capacity, it refuses new keys.\n");
}

}  // namespace

Command plan_command() {
  auto options = std::make_shared<PlanOptions>();
  return {.name = "plan",
          .summary = "Show what a filter would cost; needs no server",
          .details = R"(Example:
  bloomgrid plan --capacity 1.4e9 --error-rate 0.2%)",
          .flags = join({spec_flags(options->spec), {json_flag(options->json)}}),
          .run = [options] { show_plan(*options); }};
}

}  // namespace bloomgrid::tools
