#include "common/filter/digest.h"

// Inlined, a short key costs little more than the call would.
#define XXH_INLINE_ALL
#include <murmurhash.h>
#include <sodium/crypto_shorthash_siphash24.h>
#include <xxhash.h>

#include <array>
#include <cassert>

#include "common/base/units.h"

namespace bloomgrid {
namespace {

constexpr std::size_t kMostNameBytes = 128;

Digest murmur3(std::string_view key, std::uint64_t seed) {
  std::array<std::uint64_t, 2> halves{};
  lmmh_x64_128(key.data(), static_cast<unsigned>(key.size()), static_cast<std::uint32_t>(seed),
               halves.data());
  return halves[0];
}

Digest siphash(std::string_view key, std::uint64_t seed) {
  const std::array<std::uint64_t, 2> secret{seed, 0};
  Digest digest = 0;
  crypto_shorthash_siphash24(reinterpret_cast<unsigned char*>(&digest),
                             reinterpret_cast<const unsigned char*>(key.data()), key.size(),
                             reinterpret_cast<const unsigned char*>(secret.data()));
  return digest;
}

}  // namespace

[[gnu::flatten]] void hash_keys(std::span<const std::string_view> keys, std::uint64_t seed,
                                std::span<Digest> digests) {
  assert(keys.size() == digests.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    digests[i] = XXH3_64bits_withSeed(keys[i].data(), keys[i].size(), seed);
  }
}

void hash_keys(std::span<const std::string_view> keys, const Hashing& hashing,
               std::span<Digest> digests) {
  if (hashing.function == HashFunction::kXxh3) return hash_keys(keys, hashing.seed, digests);
  if (hashing.function >= HashFunction::kCustom) throw needs_custom_hash(hashing);
  const auto hash = hashing.function == HashFunction::kMurmur3 ? murmur3 : siphash;
  for (std::size_t i = 0; i < keys.size(); ++i) digests[i] = hash(keys[i], hashing.seed);
}

Digest digest_of_custom_hash(std::uint64_t value, std::uint64_t seed) {
  return XXH3_64bits_withSeed(&value, sizeof value, seed);
}

Error needs_custom_hash(const Hashing& hashing) {
  return {ErrorCode::kInvalid, "the filter hashes with the custom function " + quote(hashing.name) +
                                   ", which only a program that supplies it to the SDK can use"};
}

Hashing choose_hashing(const HashSpec& spec, std::uint64_t default_seed) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw Error(ErrorCode::kInvalid, rule);
  };
  const std::uint64_t most = spec.function == HashFunction::kMurmur3 ? UINT32_MAX : UINT64_MAX;
  require(spec.function <= HashFunction::kCustom, "unknown hash function");
  require(spec.seed.value_or(0) <= most, "murmur3 takes a seed of at most 32 bits");
  require((spec.function == HashFunction::kCustom) != spec.name.empty(),
          "a custom hash function needs a name, and no other takes one");
  require(spec.name.size() <= kMostNameBytes, "a hash function's name may have at most 128 bytes");
  return {spec.function, spec.seed.value_or(default_seed & most), spec.name};
}

}  // namespace bloomgrid
