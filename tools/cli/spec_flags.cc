#include "tools/cli/spec_flags.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/units.h"
#include "common/filter/plan.h"
#include "tools/cli/numbers.h"
#include "tools/cli/output.h"

namespace bloomgrid::tools {
namespace {

// By Layout's number.
constexpr std::array<std::string_view, 3> kLayoutNames = {"balanced", "fast", "classic"};

}  // namespace

Flags spec_flags(FilterSpec& spec) {
  // Flags are set in the order of this list, so --expansion sees whether --no-grow was given.
  const auto parse_expansion = [&spec](std::string_view text) {
    if (spec.expansion == 0) throw Error(ErrorCode::kInvalid, "cannot be given with --no-grow");
    return parse_bounded<std::uint32_t, 1, kMaxExpansion>(text);
  };
  return {required(option("--capacity", "N", "Keys that fit before the filter grows, such as 1.4e9",
                          spec.capacity, parse_bounded<std::uint64_t, 1>)),
          required(option("--error-rate", "P", "Highest false positive rate, such as 0.002 or 0.2%",
                          spec.error_rate, parse_rate)),
          option("--layout", "LAYOUT",
                 "balanced (default), fast (more memory) or classic (least memory, slowest)",
                 spec.layout, parse_layout),
          option("--no-grow", "", "Refuse new keys when full, instead of growing", spec.expansion,
                 [](std::string_view) { return 0U; }),
          option("--expansion", "N", "Size of each new layer over the last (default 2)",
                 spec.expansion, parse_expansion),
          option("--partitions", "N", "Pieces to spread over nodes (default: by size)",
                 spec.partitions, parse_bounded<std::uint32_t, 1, kMaxPartitions>)};
}

Layout parse_layout(std::string_view name) {
  const auto* found = std::ranges::find(kLayoutNames, name);
  if (found == kLayoutNames.end()) {
    throw Error(ErrorCode::kInvalid, quote(name) + " is not balanced, fast or classic");
  }
  return static_cast<Layout>(found - kLayoutNames.begin());
}

std::string_view layout_name(Layout layout) {
  return kLayoutNames.at(static_cast<std::size_t>(layout));
}

std::string describe(const FilterSpec& spec) {
  return fmt::format(
      "{} at {} ({} layout, {}, {})", count_of(spec.capacity, "key"),
      format_percent(spec.error_rate), layout_name(spec.layout),
      count_of(spec.partitions, "partition"),
      spec.expansion == 0 ? "no growth" : fmt::format("expansion {}", spec.expansion));
}

}  // namespace bloomgrid::tools
