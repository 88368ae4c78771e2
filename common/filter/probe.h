#pragma once

#include <array>
#include <cstdint>

#include "common/filter/digest.h"
#include "common/filter/plan.h"

// Which bits a key has. This is the stored format; docs/filter.md states it in words.
namespace bloomgrid {

// One of a key's visits to a layer: a line, and the source of its bits in that line.
struct Probe {
  std::uint64_t line;
  std::uint64_t pattern;
};

// Makes each visit to each layer independent of the others.
constexpr std::uint64_t probe_salt(std::uint32_t layer, std::uint32_t visit) {
  return (std::uint64_t{layer} * kMaxLinesPerKey + visit + 1) * 0xd1342543de82ef95;
}

inline constexpr std::array<std::uint64_t, 2> kMixMultipliers = {0xbf58476d1ce4e5b9,
                                                                 0x94d049bb133111eb};
inline constexpr std::uint64_t kPatternMultiplier = 0x9e3779b97f4a7c15;

// The mixing (SplitMix64's) is one to one, so no digest bit is lost, and it leaves no trace of the
// high bits that the keys of one partition share.
constexpr Probe probe_of(Digest digest, std::uint64_t salt, std::uint64_t lines) {
  std::uint64_t hash = digest + salt;
  hash = (hash ^ (hash >> 30)) * kMixMultipliers[0];
  hash = (hash ^ (hash >> 27)) * kMixMultipliers[1];
  hash ^= hash >> 31;
  return {.line = static_cast<std::uint64_t>((__uint128_t{hash} * lines) >> 64),
          .pattern = hash * kPatternMultiplier};
}

// The fractions of the square roots of the first primes, made odd.
inline constexpr std::array<std::uint32_t, kMaxBitsPerLine> kBitMultipliers = {
    0x6a09e667, 0xbb67ae85, 0x3c6ef373, 0xa54ff53b, 0x510e527f, 0x9b05688d, 0x1f83d9ab, 0x5be0cd19};
inline constexpr int kBitShift = 23;  // keeps the 9 high bits of a product

// The `nth` bit of a probe, in [0, kLineBits). Bit b is in the line's byte b / 8, low bit first.
constexpr std::uint32_t bit_of(std::uint64_t pattern, std::uint32_t nth) {
  const auto half = static_cast<std::uint32_t>(pattern >> (nth % 2 * 32));
  return (half * kBitMultipliers[nth]) >> kBitShift;
}

}  // namespace bloomgrid
