#pragma once

#include <bloomgrid/key.h>

#include <initializer_list>
#include <ranges>
#include <vector>

namespace bloomgrid {

// A copy of some keys, end to end. A call keeps it so that it can hash them again, should the
// filter be replaced by one that hashes otherwise. Not thread-safe.
class KeyList {
 public:
  KeyList() = default;
  KeyList(std::initializer_list<Key> keys) {
    for (const Key& key : keys) push_back(key);
  }
  template <std::ranges::input_range Range>
  requires std::constructible_from<Key, std::ranges::range_reference_t<const Range>> KeyList(
      const Range& keys) {
    if constexpr (std::ranges::sized_range<const Range>) {
      ends_.reserve(std::ranges::size(keys));
      bytes_.resize(ends_.capacity() * kUsualKeyBytes);
    }
    for (const auto& key : keys) push_back(key);
  }

  void push_back(const Key& key) {
    const std::size_t start = byte_count();
    const std::size_t end = start + key.bytes().size();
    if (end > bytes_.size()) bytes_.resize(2 * end);
    std::char_traits<char>::copy(bytes_.data() + start, key.bytes().data(), end - start);
    ends_.push_back(end);
  }

  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] std::size_t byte_count() const { return ends_.empty() ? 0 : ends_.back(); }
  std::string_view operator[](std::size_t index) const {
    const std::size_t start = index == 0 ? 0 : ends_[index - 1];
    return {bytes_.data() + start, ends_[index] - start};
  }

 private:
  static constexpr std::size_t kUsualKeyBytes = 12;

  std::string bytes_;  // with room to spare
  std::vector<std::size_t> ends_;
};

}  // namespace bloomgrid
