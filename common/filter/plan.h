#pragma once

#include <bloomgrid/filter_spec.h>

#include <cstdint>

// Sizing: from what a user asks for to the geometry of each layer.
namespace bloomgrid {

inline constexpr std::uint32_t kLineBytes = 64;
inline constexpr std::uint32_t kLineBits = kLineBytes * 8;
inline constexpr std::uint32_t kMaxBitsPerLine = 8;
inline constexpr std::uint32_t kMaxLinesPerKey = 128;
inline constexpr std::uint32_t kMaxPartitions = 1024;
inline constexpr std::uint32_t kMaxLayers = 60;
inline constexpr std::uint32_t kMaxExpansion = 32768;

// One layer of one partition. A key sets `bits_per_line` bits in each of `lines_per_key` lines.
struct LayerShape {
  std::uint64_t lines = 0;
  std::uint64_t key_limit = 0;  // new keys that the layer takes before it is full
  std::uint16_t lines_per_key = 0;
  std::uint16_t bits_per_line = 0;

  [[nodiscard]] constexpr std::uint64_t bytes() const { return lines * kLineBytes; }
  [[nodiscard]] constexpr std::uint64_t bits() const { return bytes() * 8; }
  [[nodiscard]] constexpr std::uint32_t hashes() const { return lines_per_key * bits_per_line; }
  friend bool operator==(const LayerShape&, const LayerShape&) = default;
};

// A filter's geometry. It is stored with the filter, and fixed for its life.
struct FilterPlan {
  FilterSpec spec;  // with the partitions that were chosen
  LayerShape first_layer;

  // Of the whole filter before it has grown.
  [[nodiscard]] constexpr std::uint64_t bytes() const {
    return first_layer.bytes() * spec.partitions;
  }
  friend bool operator==(const FilterPlan&, const FilterPlan&) = default;
};

// The spec as its plan will have it, but for the partitions: an explicit shape is classic and
// fixed.
FilterSpec normalised(FilterSpec spec);

// Throws kInvalid, naming the cause, for a spec that is out of range or cannot be met.
FilterPlan plan_filter(const FilterSpec& spec);

// The shape of layer `index` in every partition; the same on every machine. Throws kFull if the
// filter has no such layer: it may not grow, or growing further could not hold the error rate.
// Takes tens of microseconds: keep the result.
LayerShape plan_layer(const FilterPlan& plan, std::uint32_t index);

// Throws kInvalid unless a plan that was read from a disk or a socket is safe to build.
void validate(const FilterPlan& plan);

// The classic formulae, for comparison: m = -n ln p / (ln 2)^2, k = (m / n) ln 2. Throws kInvalid
// for a capacity or a rate that is out of range.
struct TextbookSize {
  std::uint64_t bits = 0;
  std::uint32_t hashes = 0;
};
TextbookSize textbook_size(std::uint64_t capacity, double error_rate);

}  // namespace bloomgrid
