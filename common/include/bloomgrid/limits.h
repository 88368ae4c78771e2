#pragma once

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

}  // namespace bloomgrid::limits
