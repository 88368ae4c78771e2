#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace bloomgrid {

// What turns a key into its 64-bit digest. The numbers are part of the protocol.
enum class HashFunction : std::uint16_t {
  kXxh3 = 0,
  kMurmur3 = 1,  // its seed has 32 bits
  kSipHash = 2,  // slower, but keys that collide cannot be found without the seed
  kCustom = 3,   // supplied by each program that uses the filter
};

// How one filter hashes. It is recorded with the filter, so that every interface agrees.
struct Hashing {
  HashFunction function = HashFunction::kXxh3;
  std::uint64_t seed = 0;
  std::string name;  // of a custom function

  friend bool operator==(const Hashing&, const Hashing&) = default;
};

// What a user asks for when creating a filter.
struct HashSpec {
  HashFunction function = HashFunction::kXxh3;
  std::optional<std::uint64_t> seed;  // by default the cluster's, which is random
  std::string name;                   // of a custom function
};

}  // namespace bloomgrid
