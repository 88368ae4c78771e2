#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace bloomgrid {

// All that is kept of a key: it decides the key's partition and every one of its bits.
using Digest = std::uint64_t;

// digests[i] = 64-bit XXH3 of keys[i] with `seed`. The spans are of one size.
void hash_keys(std::span<const std::string_view> keys, std::uint64_t seed,
               std::span<Digest> digests);

// Takes the digest's high bits, scaled to [0, partitions).
constexpr std::uint32_t partition_of(Digest digest, std::uint32_t partitions) {
  return static_cast<std::uint32_t>(((digest >> 32) * partitions) >> 32);
}

}  // namespace bloomgrid
