#pragma once

#include <bloomgrid/error.h>
#include <bloomgrid/key_list.h>

#include <cstdint>
#include <string>
#include <string_view>

// Filters that are built once, for an immutable file, and then read straight from their bytes.
// Everything here throws kInvalid for a size or a number of hashes that is out of range.
namespace bloomgrid {

// A view of bytes that say how they were built. They carry no checksum: the file's covers them.
class FrozenFilter {
 public:
  // From 1 to 255 hashes.
  static std::string build(const KeyList& keys, std::uint32_t hashes, std::uint32_t bits_per_key);

  // `bytes` must outlive this. Throws kDamaged unless they end as build() ends them.
  explicit FrozenFilter(std::string_view bytes);

  [[nodiscard]] bool might_contain(const Key& key) const;

 private:
  std::string_view bits_;
  std::uint32_t hashes_ = 0;
};

// Byte for byte the filter of MiniBase's files, which does not record its number of hashes.
namespace minibase {

std::string build(const KeyList& keys, std::uint32_t hashes, std::uint32_t bits_per_key);
[[nodiscard]] bool might_contain(std::string_view bytes, std::uint32_t hashes, const Key& key);

}  // namespace minibase
}  // namespace bloomgrid
