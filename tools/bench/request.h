#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "tools/bench/keys.h"

// What a benchmark asks, and what the truth is. Of each pair of neighbouring keys, one is a member,
// to be added. Which one is irregular, so that no server gains by predicting its own answers.
namespace bloomgrid::bench {

// The number of the member among keys 2 x `pair` and 2 x `pair` + 1.
constexpr std::uint64_t member_of_pair(std::uint64_t pair) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return 2 * pair + (pair * pair * kGoldenRatio >> 63);
}

constexpr bool is_member(std::uint64_t key) { return member_of_pair(key / 2) == key; }

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point kNever = Clock::time_point::max();

enum class Operation : std::uint8_t { kAdd, kLookup };

// An add is of the members of `count` pairs from pair `first`; a lookup, of `count` keys from key
// `first`.
struct Request {
  Operation operation;
  std::uint32_t count;
  std::uint64_t first;
  std::uint32_t filter = 0;  // among those in use
};

// Writes the request's keys over placeholders that lie `stride` bytes apart.
inline void write_keys(Request request, KeyWriter& keys, char* out, std::size_t stride) {
  const std::uint64_t end = request.first + request.count;
  for (std::uint64_t i = request.first; i < end; ++i, out += stride) {
    keys.write(request.operation == Operation::kAdd ? member_of_pair(i) : i, out);
  }
}

}  // namespace bloomgrid::bench
