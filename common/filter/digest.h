#pragma once

#include <bloomgrid/error.h>
#include <bloomgrid/hashing.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace bloomgrid {

// All that is kept of a key: it decides the key's partition and every one of its bits.
using Digest = std::uint64_t;

// digests[i] = 64-bit XXH3 of keys[i] with `seed`. The spans are of one size.
void hash_keys(std::span<const std::string_view> keys, std::uint64_t seed,
               std::span<Digest> digests);

// The same by any function. Throws needs_custom_hash() for a custom one.
void hash_keys(std::span<const std::string_view> keys, const Hashing& hashing,
               std::span<Digest> digests);
inline Digest hash_key(std::string_view key, const Hashing& hashing) {
  Digest digest = 0;
  hash_keys({&key, 1}, hashing, {&digest, 1});
  return digest;
}
// A custom function's value is hashed once more, since its high bits may be all alike.
Digest digest_of_custom_hash(std::uint64_t value, std::uint64_t seed);
Error needs_custom_hash(const Hashing& hashing);

// Throws kInvalid, naming the cause.
Hashing choose_hashing(const HashSpec& spec, std::uint64_t default_seed);

// Takes the digest's high bits, scaled to [0, partitions).
constexpr std::uint32_t partition_of(Digest digest, std::uint32_t partitions) {
  return static_cast<std::uint32_t>(((digest >> 32) * partitions) >> 32);
}

// Some digest in that partition.
constexpr Digest digest_in(std::uint32_t partition, std::uint32_t partitions) {
  return ((Digest{partition} << 32) + partitions - 1) / partitions << 32;
}

}  // namespace bloomgrid
