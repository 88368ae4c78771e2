#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

// The little-endian 64-bit words of the NODE file and the log.
namespace bloomgrid::node {

static_assert(std::endian::native == std::endian::little);
inline constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

inline std::uint64_t word_at(std::string_view bytes, std::size_t index) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes.data() + index * kWordBytes, kWordBytes);
  return word;
}

}  // namespace bloomgrid::node
