#include <bloomgrid/frozen_filter.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/filter/probe.h"

namespace bloomgrid {
namespace {

// The bits are followed by a byte for the number of hashes, and then by these, which name format 1.
constexpr std::string_view kTrailer = "BG\x01";
constexpr std::uint32_t kMostHashes = 255;
constexpr std::uint64_t kMostBits = std::uint64_t{1} << 40;
constexpr std::uint64_t kMostMinibaseBits = INT32_MAX;

void check_hashes(std::uint32_t hashes) {
  if (hashes >= 1 && hashes <= kMostHashes) return;
  throw Error(ErrorCode::kInvalid, fmt::format("the hashes must be from 1 to {}", kMostHashes));
}

// A scheme calls `visit(bit)` for each of a key's bits, until that returns false.
constexpr auto kOwnScheme = [](std::string_view key, std::uint32_t hashes, std::uint64_t bits,
                               auto visit) {
  const Digest digest = hash_key(key, {});
  for (std::uint32_t nth = 0; nth < hashes; ++nth) {
    if (!visit(probe_of(digest, probe_salt(0, nth), bits).line)) return false;
  }
  return true;
};

// In Java's signed 32-bit arithmetic, which wraps.
constexpr auto kMinibaseScheme = [](std::string_view key, std::uint32_t hashes, std::uint64_t bits,
                                    auto visit) {
  std::uint32_t hash = 1;
  for (const char byte : key)
    hash = 33 * hash + static_cast<std::uint32_t>(static_cast<std::int8_t>(byte));
  const auto length = static_cast<std::int64_t>(bits);
  for (std::uint32_t nth = 0; nth < hashes; ++nth) {
    const auto value = static_cast<std::int32_t>(hash);
    if (!visit(static_cast<std::uint64_t>((value % length + length) % length))) return false;
    hash += static_cast<std::uint32_t>(value >> 17) | hash << 15;
  }
  return true;
};

template <typename Scheme>
std::string build_bits(Scheme scheme, const KeyList& keys, std::uint32_t hashes,
                       std::uint32_t bits_per_key, std::uint64_t most_bits) {
  check_hashes(hashes);
  if (bits_per_key == 0 || keys.size() > (most_bits - 7) / bits_per_key) {
    throw Error(
        ErrorCode::kInvalid,
        fmt::format("a filter needs a bit or more for each key, and at most {} in all", most_bits));
  }
  std::string bytes(std::max<std::uint64_t>((keys.size() * bits_per_key + 7) / 8, 8), '\0');
  for (std::size_t i = 0; i < keys.size(); ++i) {
    scheme(keys[i], hashes, bytes.size() * 8, [&](std::uint64_t bit) {
      bytes[bit / 8] = static_cast<char>(bytes[bit / 8] | 1 << bit % 8);
      return true;
    });
  }
  return bytes;
}

template <typename Scheme>
bool all_set(Scheme scheme, std::string_view bytes, std::uint32_t hashes, const Key& key) {
  return scheme(key.bytes(), hashes, bytes.size() * 8,
                [&](std::uint64_t bit) { return (bytes[bit / 8] >> bit % 8 & 1) != 0; });
}

}  // namespace

std::string FrozenFilter::build(const KeyList& keys, std::uint32_t hashes,
                                std::uint32_t bits_per_key) {
  return build_bits(kOwnScheme, keys, hashes, bits_per_key, kMostBits)
      .append(1, static_cast<char>(hashes))
      .append(kTrailer);
}

FrozenFilter::FrozenFilter(std::string_view bytes) {
  if (bytes.size() > kTrailer.size() + 1 && bytes.ends_with(kTrailer)) {
    bits_ = bytes.substr(0, bytes.size() - kTrailer.size() - 1);
    hashes_ = static_cast<unsigned char>(bytes[bits_.size()]);
  }
  if (hashes_ == 0)
    throw Error(ErrorCode::kDamaged, "these bytes are not a frozen filter that this release reads");
}

bool FrozenFilter::might_contain(const Key& key) const {
  return all_set(kOwnScheme, bits_, hashes_, key);
}

std::string minibase::build(const KeyList& keys, std::uint32_t hashes, std::uint32_t bits_per_key) {
  return build_bits(kMinibaseScheme, keys, hashes, bits_per_key, kMostMinibaseBits);
}

bool minibase::might_contain(std::string_view bytes, std::uint32_t hashes, const Key& key) {
  check_hashes(hashes);
  if (bytes.size() < 8 || bytes.size() > kMostMinibaseBits / 8) {
    throw Error(ErrorCode::kInvalid, fmt::format("no MiniBase filter has {} bytes", bytes.size()));
  }
  return all_set(kMinibaseScheme, bytes, hashes, key);
}

}  // namespace bloomgrid
