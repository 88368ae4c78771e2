#pragma once

#include <chrono>
#include <cstddef>

// The limits that hold on every interface.
namespace bloomgrid::limits {

inline constexpr std::size_t kNameBytes = 1024;
inline constexpr std::size_t kKeyBytes = std::size_t{1} << 20;
inline constexpr std::size_t kKeysPerCall = 1'000'000;
inline constexpr std::size_t kRequestBytes = std::size_t{64} << 20;
inline constexpr std::size_t kNesting = 8;
inline constexpr std::size_t kFilters = 1'000'000;  // on one node
inline constexpr std::size_t kTokenBytes = 1024;
inline constexpr unsigned kReplicas = 9;
inline constexpr unsigned kNodeWeight = 1000;
// Of a window, a lifetime or any other: a century. Clocks count nanoseconds in 63 bits, which is
// 292 years.
inline constexpr std::chrono::milliseconds kDuration = std::chrono::days(36'525);

}  // namespace bloomgrid::limits
