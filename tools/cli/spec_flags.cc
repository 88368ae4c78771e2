#include "tools/cli/spec_flags.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>

#include "common/base/numbers.h"
#include "common/base/units.h"
#include "common/filter/plan.h"
#include "common/json/json.h"
#include "tools/cli/output.h"

namespace bloomgrid::tools {

Flags spec_flags(FilterSpec& spec, Sized sized) {
  // Flags are set in the order of this list, so --expansion sees whether --no-grow was given.
  const auto parse_expansion = [&spec](std::string_view text) {
    if (spec.expansion == 0) throw Error(ErrorCode::kInvalid, "cannot be given with --no-grow");
    return parse_bounded<std::uint32_t, 1, kMaxExpansion>(text);
  };
  const auto sizing = [&](Flag flag) {
    return sized == Sized::kByRate ? required(std::move(flag)) : flag;
  };
  return {
      sizing(option("--capacity", "N", "Keys that fit before the filter grows, such as 1.4e9",
                    spec.capacity, parse_bounded<std::uint64_t, 1>)),
      sizing(option("--error-rate", "P", "Highest false positive rate, such as 0.002 or 0.2%",
                    spec.error_rate, parse_rate)),
      option("--window", "TIME",
             "Forget each key this long after its latest add; the capacity is then for one window",
             spec.window_millis,
             [](std::string_view text) { return parse_duration(text).count(); }),
      layout_flag(spec.layout),
      option("--no-grow", "", "Refuse new keys when full, instead of growing", spec.expansion,
             [](std::string_view) { return 0U; }),
      option("--expansion", "N", "Size of each new layer over the last (default 2)", spec.expansion,
             parse_expansion),
      option("--partitions", "N", "Pieces to spread over nodes (default: by size)", spec.partitions,
             parse_bounded<std::uint32_t, 1, kMaxPartitions>)};
}

Flags shape_flags(FilterSpec& spec) {
  return {option("--bits", "M",
                 "With --hashes, in place of a capacity and a rate: a fixed classic filter",
                 spec.bits, parse_bounded<std::uint64_t, 1>),
          option("--hashes", "K", "Bits that each key sets in it", spec.hashes,
                 parse_bounded<std::uint32_t, 1>)};
}

void check_sizing(const FilterSpec& spec) {
  const auto refuse = [](const char* cause) { throw Error(ErrorCode::kInvalid, cause); };
  if (spec.bits == 0 && spec.hashes == 0) {
    if (spec.capacity == 0) refuse("--capacity is required");
    if (spec.error_rate == 0) refuse("--error-rate is required");
  } else if (spec.bits == 0 || spec.hashes == 0) {
    refuse("--bits and --hashes go together");
  } else if (spec.layout == Layout::kFast ||
             (spec.expansion != 0 && spec.expansion != FilterSpec().expansion)) {
    refuse("--bits makes a classic filter that never grows");
  }
}

Flags hash_flags(HashSpec& hash) {
  return {choice("--hash", "FUNCTION",
                 "xxh3 (default), murmur3, siphash, or custom for the SDK's users only", kHashNames,
                 [&hash](std::size_t index) { hash.function = static_cast<HashFunction>(index); }),
          option("--hash-name", "NAME", "What programs call the custom function", hash.name),
          option("--seed", "N", "For the hash function (default: the cluster's, which is random)",
                 hash.seed, parse_count)};
}

std::string_view hash_name(HashFunction function) {
  return kHashNames.at(static_cast<std::size_t>(function));
}

Flag layout_flag(Layout& layout) {
  return choice("--layout", "LAYOUT",
                "balanced (default), fast (more memory) or classic (least memory, slowest)",
                kLayoutNames,
                [&layout](std::size_t index) { layout = static_cast<Layout>(index); });
}

std::string_view layout_name(Layout layout) {
  return kLayoutNames.at(static_cast<std::size_t>(layout));
}

std::string describe(const FilterSpec& spec) {
  if (spec.bits != 0) {
    return fmt::format("{} with {} for each key (no rate promised, {})", count_of(spec.bits, "bit"),
                       spec.hashes, count_of(spec.partitions, "partition"));
  }
  return fmt::format(
      "{}{} at {} ({} layout, {}, {})", count_of(spec.capacity, "key"),
      spec.window_millis == 0
          ? ""
          : " every " + format_duration(std::chrono::milliseconds(spec.window_millis)),
      format_percent(spec.error_rate), layout_name(spec.layout),
      count_of(spec.partitions, "partition"),
      spec.expansion == 0 ? "no growth" : fmt::format("expansion {}", spec.expansion));
}

}  // namespace bloomgrid::tools
