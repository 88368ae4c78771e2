#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>

// Numbers as people type them. Each function throws kInvalid, showing the forms that it takes.
namespace bloomgrid {

// 1400000000, 1_400_000_000, 1,400,000,000, 1.4e9, 1.4B, 10M, 5k. Exact: nothing is rounded.
std::uint64_t parse_count(std::string_view text);
std::uint64_t parse_count_between(std::string_view text, std::uint64_t least, std::uint64_t most);

// A count from kLeast to kMost, as a T.
template <std::unsigned_integral T, T kLeast = 0, T kMost = std::numeric_limits<T>::max()>
T parse_bounded(std::string_view text) {
  return static_cast<T>(parse_count_between(text, kLeast, kMost));
}

// 0.002, 2e-3, 0.2%. Above 0 and below 1.
double parse_rate(std::string_view text);

// 8GiB and 8G (powers of 1,024), 8GB (of 1,000), or bytes. Rounded down to a byte.
std::uint64_t parse_bytes(std::string_view text);

// 250ms, 30s, 5m, 2h, 7d, or seconds. From a millisecond to a century.
std::chrono::milliseconds parse_duration(std::string_view text);

}  // namespace bloomgrid
