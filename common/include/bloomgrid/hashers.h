#pragma once

#include <bloomgrid/key.h>

#include <cstdint>

// Ready hash functions for BloomFilter. Each takes any key and a seed.
namespace bloomgrid::hashers {

std::uint64_t xxh3(const Key& key, std::uint64_t seed);
// The first half of MurmurHash3_x64_128, with the seed's low 32 bits.
std::uint64_t murmur3(const Key& key, std::uint64_t seed);
// SipHash-2-4, keyed by the seed and then eight zero bytes.
std::uint64_t siphash(const Key& key, std::uint64_t seed);

// MurmurHash2 and Jenkins's lookup3, as libhashkit has them. It takes no seed, so one other than 0
// is hashed as eight bytes before the key.
std::uint32_t murmur2(const Key& key, std::uint64_t seed);
std::uint32_t jenkins(const Key& key, std::uint64_t seed);

}  // namespace bloomgrid::hashers
