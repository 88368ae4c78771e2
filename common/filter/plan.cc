#include "common/filter/plan.h"

#include <bloomgrid/error.h>
#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "common/base/units.h"
#include "common/filter/error_model.h"
#include "common/filter/window.h"

// plan_layer() and all that it calls are part of the stored format: see error_model.h.
namespace bloomgrid {
namespace {

// Of one layer over all partitions. They keep every sum of keys or bits within 64 bits.
constexpr std::uint64_t kMaxLayerKeys = std::uint64_t{1} << 50;
constexpr std::uint64_t kMaxLayerLines = std::uint64_t{1} << 48;

constexpr std::uint64_t kPartitionBits = std::uint64_t{8} << 20;
constexpr double kFirstLayerShare = 0.95;
// From this layer on each at least doubles, so that an expansion of 1 does not run out of layers.
constexpr std::uint32_t kFirstDoublingLayer = 24;

constexpr std::uint64_t kShortestWindowMillis = 1000;
constexpr std::uint64_t kLongestWindowMillis = limits::kDuration.count();

void check_capacity_and_rate(std::uint64_t capacity, double error_rate) {
  if (capacity == 0) throw Error(ErrorCode::kInvalid, "the capacity must be at least 1");
  if (capacity > kMaxLayerKeys / 2) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("the capacity must be at most {}", format_count(kMaxLayerKeys / 2)));
  }
  if (std::isnan(error_rate) || error_rate <= 0 || error_rate >= 1) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("the error rate must be above 0 and below 1, not {}", error_rate));
  }
}

bool is_explicit(const FilterSpec& spec) { return spec.bits != 0 || spec.hashes != 0; }

void check_explicit_shape(const FilterSpec& spec) {
  if (spec.capacity != 0 || spec.error_rate != 0) {
    throw Error(ErrorCode::kInvalid,
                "give either bits and hashes, or a capacity and an error rate");
  }
  constexpr std::uint64_t kMostBits = kMaxLayerLines / 2 * kLineBits;
  if (spec.bits == 0 || spec.bits > kMostBits) {
    throw Error(ErrorCode::kInvalid, "the bits must be from 1 to " + format_count(kMostBits));
  }
  if (spec.hashes == 0 || spec.hashes > kMaxLinesPerKey) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("the hashes must be from 1 to {}", kMaxLinesPerKey));
  }
}

void check_spec(const FilterSpec& spec) {
  is_explicit(spec) ? check_explicit_shape(spec)
                    : check_capacity_and_rate(spec.capacity, spec.error_rate);
  if (spec.window_millis != 0 && is_explicit(spec)) {
    throw Error(ErrorCode::kInvalid, "a window needs a capacity and an error rate");
  }
  if (spec.window_millis != 0 &&
      (spec.window_millis < kShortestWindowMillis || spec.window_millis > kLongestWindowMillis)) {
    throw Error(ErrorCode::kInvalid, "the window must be from 1 second to a century");
  }
  if (spec.layout > Layout::kClassic) throw Error(ErrorCode::kInvalid, "unknown layout");
  if (spec.expansion > kMaxExpansion) {
    throw Error(ErrorCode::kInvalid, fmt::format("the expansion must be at most {}, not {}",
                                                 kMaxExpansion, spec.expansion));
  }
  if (spec.partitions > kMaxPartitions) {
    throw Error(ErrorCode::kInvalid, fmt::format("a filter has at most {} partitions, not {}",
                                                 kMaxPartitions, spec.partitions));
  }
}

// What the layers are sized for. A generation expects a fifth of its window's keys, and one that
// may not grow must have room for a burst of them all.
FilterSpec sizing_of(FilterSpec spec) {
  if (spec.window_millis == 0) return spec;
  if (spec.expansion != 0) spec.capacity = (spec.capacity + 3) / 4;
  spec.error_rate /= Window::kMostGenerations;
  return spec;
}

// The shares add up to less than the filter's rate, because 1/2 + 1/6 + 1/12 + ... < 1.
double error_share(const FilterSpec& spec, std::uint32_t layer) {
  if (spec.expansion == 0) return spec.error_rate;
  if (layer == 0) return spec.error_rate * kFirstLayerShare;
  return spec.error_rate * (1 - kFirstLayerShare) / (layer * (layer + 1));
}

// When the filter is at capacity, a partition has more keys than this about once in 1e9 times.
std::uint64_t first_key_limit(const FilterSpec& spec) {
  const double largest_share = 1.0 / spec.partitions + 0x1p-32;
  const double mean = static_cast<double>(spec.capacity) * largest_share;
  // Six standard deviations; the constant covers the longer tail of a small mean.
  const double limit = mean + 6 * std::sqrt(mean) + 12;
  return std::min(spec.capacity, static_cast<std::uint64_t>(limit));
}

std::uint64_t with_space_budget(std::uint64_t lines, Layout layout) {
  return lines + lines * (layout == Layout::kFast ? 12 : 4) / 100;
}

// Looks for shapes that hold `key_limit` keys at an error rate.
class ShapeSearch {
 public:
  // Empty if digest collisions leave too little of the layer's share of the error rate.
  static std::optional<ShapeSearch> for_layer(const FilterSpec& spec, std::uint32_t layer,
                                              std::uint64_t key_limit) {
    const double share = error_share(spec, layer);
    const double rate = share - collision_rate(static_cast<double>(key_limit * spec.partitions));
    if (rate <= share / 16) return std::nullopt;
    return ShapeSearch(key_limit, rate, kMaxLayerLines / spec.partitions);
  }

  // The smallest with one bit in each line. No other shape is much smaller.
  [[nodiscard]] std::optional<LayerShape> classic() const {
    std::optional<LayerShape> best;
    for (std::uint32_t hashes = std::max(most_hashes_, 4U) - 3; hashes <= most_hashes_; ++hashes) {
      if (auto shape = smallest(hashes, 1, best ? best->lines - 1 : max_lines_)) best = shape;
    }
    return best;
  }

  // Of those no larger than `allowed_lines` or `classic`, the one that visits the fewest lines.
  [[nodiscard]] LayerShape fastest(const LayerShape& classic, std::uint64_t allowed_lines) const {
    allowed_lines = std::clamp(allowed_lines, classic.lines, max_lines_);
    std::optional<LayerShape> best;
    for (std::uint32_t visits = 1; !best && visits < classic.lines_per_key; ++visits) {
      const std::uint32_t most_bits = std::min(kMaxBitsPerLine, most_hashes_ / visits);
      for (std::uint32_t bits = most_bits; bits >= 1; --bits) {
        if (auto shape = smallest(visits, bits, best ? best->lines - 1 : allowed_lines)) {
          best = shape;
        }
      }
    }
    return best.value_or(classic);
  }

 private:
  ShapeSearch(std::uint64_t key_limit, double rate, std::uint64_t max_lines)
      : key_limit_(key_limit),
        rate_(rate),
        max_lines_(max_lines),
        best_hashes_(-portable_log(rate) / std::numbers::ln2),
        most_hashes_(static_cast<std::uint32_t>(best_hashes_) + 2) {}

  [[nodiscard]] std::optional<LayerShape> smallest(std::uint32_t lines_per_key,
                                                   std::uint32_t bits_per_line,
                                                   std::uint64_t max_lines) const {
    if (max_lines == 0) return std::nullopt;
    LayerShape shape{.key_limit = key_limit_,
                     .lines_per_key = static_cast<std::uint16_t>(lines_per_key),
                     .bits_per_line = static_cast<std::uint16_t>(bits_per_line)};
    const std::uint64_t keys = absorbed_keys(shape, rate_);
    const auto holds_rate = [&](std::uint64_t lines) {
      shape.lines = lines;
      return error_rate_bound(shape, keys) <= rate_;
    };
    if (!holds_rate(max_lines)) return std::nullopt;
    // Nothing is smaller than the textbook size. Gallop up from there, then halve the gap.
    auto too_few = static_cast<std::uint64_t>(static_cast<double>(key_limit_) * best_hashes_ /
                                              std::numbers::ln2 / kLineBits);
    std::uint64_t enough = max_lines;
    for (std::uint64_t step = too_few / 16 + 1; too_few + 1 < enough;) {
      const std::uint64_t lines = too_few + std::min(step, (enough - too_few) / 2);
      (holds_rate(lines) ? enough : too_few) = lines;
      step = std::min(step * 2, max_lines);
    }
    shape.lines = enough;
    return shape;
  }

  std::uint64_t key_limit_;
  double rate_;
  std::uint64_t max_lines_;
  double best_hashes_;  // the textbook's, unrounded
  std::uint32_t most_hashes_;
};

// Empty if the layer cannot hold its share of the error rate. The first layer's space budget is
// over the filter's textbook size; a later layer's is over its own classic size.
std::optional<LayerShape> choose_shape(const FilterSpec& spec, std::uint32_t layer,
                                       std::uint64_t key_limit) {
  const auto search = ShapeSearch::for_layer(spec, layer, key_limit);
  if (!search) return std::nullopt;
  const auto classic = search->classic();
  if (!classic || spec.layout == Layout::kClassic) return classic;
  const std::uint64_t base_lines =
      layer == 0 ? textbook_size(spec.capacity, spec.error_rate).bits / kLineBits / spec.partitions
                 : classic->lines;
  return search->fastest(*classic, with_space_budget(base_lines, spec.layout));
}

}  // namespace

FilterSpec normalised(FilterSpec spec) {
  if (is_explicit(spec)) {
    spec.layout = Layout::kClassic;
    spec.expansion = 0;
  }
  return spec;
}

FilterPlan plan_filter(const FilterSpec& spec) {
  check_spec(spec);
  FilterPlan plan{.spec = normalised(spec)};
  if (spec.partitions == 0) {
    const FilterSpec sizing = sizing_of(spec);
    const std::uint64_t bits =
        is_explicit(spec) ? spec.bits : textbook_size(sizing.capacity, sizing.error_rate).bits;
    plan.spec.partitions = static_cast<std::uint32_t>(
        std::clamp<std::uint64_t>(bits / kPartitionBits, 1, kMaxPartitions));
  }
  if (is_explicit(spec)) {
    const std::uint64_t bits_per_row = std::uint64_t{kLineBits} * plan.spec.partitions;
    plan.first_layer = {.lines = (spec.bits + bits_per_row - 1) / bits_per_row,
                        .key_limit = kMaxLayerKeys / plan.spec.partitions,
                        .lines_per_key = static_cast<std::uint16_t>(spec.hashes),
                        .bits_per_line = 1};
    return plan;
  }
  const FilterSpec sizing = sizing_of(plan.spec);
  const auto shape = choose_shape(sizing, 0, first_key_limit(sizing));
  if (!shape) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("an error rate of {} cannot be met at a capacity of {}: the keys' "
                            "64-bit digests would collide too often",
                            spec.error_rate, format_count(spec.capacity)));
  }
  plan.first_layer = *shape;
  return plan;
}

LayerShape plan_layer(const FilterPlan& plan, std::uint32_t index) {
  if (index == 0) return plan.first_layer;
  const FilterSpec spec = sizing_of(plan.spec);
  if (spec.expansion == 0) throw Error(ErrorCode::kFull, "the filter is full and may not grow");
  const auto exhausted = [] {
    return Error(ErrorCode::kFull, "the filter is full: it cannot grow and hold its error rate");
  };
  if (index >= kMaxLayers) throw exhausted();
  std::uint64_t key_limit = plan.first_layer.key_limit;
  for (std::uint32_t layer = 1; layer <= index; ++layer) {
    const std::uint32_t factor = std::max(spec.expansion, layer < kFirstDoublingLayer ? 1U : 2U);
    if (key_limit > kMaxLayerKeys / spec.partitions / factor) throw exhausted();
    key_limit *= factor;
  }
  const auto shape = choose_shape(spec, index, key_limit);
  if (!shape) throw exhausted();
  return *shape;
}

void validate(const FilterPlan& plan) {
  check_spec(plan.spec);
  const std::uint32_t partitions = plan.spec.partitions;
  if (partitions == 0) throw Error(ErrorCode::kInvalid, "the filter's plan has no partitions");
  const auto check = [](const char* what, std::uint64_t value, std::uint64_t most) {
    if (value >= 1 && value <= most) return;
    throw Error(ErrorCode::kInvalid,
                fmt::format("the filter's plan has {} {}, outside 1 to {}", value, what, most));
  };
  const LayerShape& shape = plan.first_layer;
  check("lines", shape.lines, kMaxLayerLines / partitions);
  check("keys per partition", shape.key_limit, kMaxLayerKeys / partitions);
  check("lines per key", shape.lines_per_key, kMaxLinesPerKey);
  check("bits per line", shape.bits_per_line, kMaxBitsPerLine);
}

TextbookSize textbook_size(std::uint64_t capacity, double error_rate) {
  check_capacity_and_rate(capacity, error_rate);
  const double hashes = -portable_log(error_rate) / std::numbers::ln2;
  const double bits = std::ceil(static_cast<double>(capacity) * hashes / std::numbers::ln2);
  return {.bits = static_cast<std::uint64_t>(bits),
          .hashes = std::max(1U, static_cast<std::uint32_t>(std::lround(hashes)))};
}

}  // namespace bloomgrid
