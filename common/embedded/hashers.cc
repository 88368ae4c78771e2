#include <bloomgrid/hashers.h>
#include <libhashkit-1.0/hashkit.h>

#include "common/filter/digest.h"

namespace bloomgrid::hashers {
namespace {

template <typename Hash>
std::uint32_t with_seed_prefix(Hash hash, std::string_view key, std::uint64_t seed) {
  if (seed == 0) return hash(key.data(), key.size());
  const std::string seeded =
      std::string(reinterpret_cast<const char*>(&seed), sizeof seed).append(key);
  return hash(seeded.data(), seeded.size());
}

}  // namespace

std::uint64_t xxh3(const Key& key, std::uint64_t seed) {
  return hash_key(key.bytes(), {HashFunction::kXxh3, seed});
}

std::uint64_t murmur3(const Key& key, std::uint64_t seed) {
  return hash_key(key.bytes(), {HashFunction::kMurmur3, seed});
}

std::uint64_t siphash(const Key& key, std::uint64_t seed) {
  return hash_key(key.bytes(), {HashFunction::kSipHash, seed});
}

std::uint32_t murmur2(const Key& key, std::uint64_t seed) {
  return with_seed_prefix(libhashkit_murmur, key.bytes(), seed);
}

std::uint32_t jenkins(const Key& key, std::uint64_t seed) {
  return with_seed_prefix(libhashkit_jenkins, key.bytes(), seed);
}

}  // namespace bloomgrid::hashers
