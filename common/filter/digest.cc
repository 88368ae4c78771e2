#include "common/filter/digest.h"

// Inlined, a short key costs little more than the call would.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cassert>

namespace bloomgrid {

[[gnu::flatten]] void hash_keys(std::span<const std::string_view> keys, std::uint64_t seed,
                                std::span<Digest> digests) {
  assert(keys.size() == digests.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    digests[i] = XXH3_64bits_withSeed(keys[i].data(), keys[i].size(), seed);
  }
}

}  // namespace bloomgrid
