#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>

// The keys of a benchmark: numbered, distinct, and written in about a nanosecond each.
namespace bloomgrid::bench {

inline constexpr std::size_t kMinKeyBytes = 8;
inline constexpr std::size_t kPhoneNumberBytes = 11;
inline constexpr char kKeyPadding = '#';

// Key number 0 is 10000000000, number 1 is 10000000001, and so on. Shorter keys have fewer digits;
// longer ones end in padding.
class KeyWriter {
 public:
  explicit KeyWriter(std::size_t key_bytes);

  // Keys are numbered from 0 to below this.
  [[nodiscard]] std::uint64_t key_count() const { return 9 * lowest_; }

  // Writes the digits of key `number`. Fastest when numbers lie close to the one before.
  void write(std::uint64_t number, char* out) {
    if (number - block_start_ >= kBlockKeys) enter_block_of(number);
    std::memcpy(out, head_.data(), head_.size());
    std::memcpy(out + digits_ - kTailDigits, kTails[number - block_start_].data(), kTailDigits);
  }

 private:
  // The keys of a block share their head, and take their tails from a table.
  static constexpr std::size_t kTailDigits = 4;
  static constexpr std::uint64_t kBlockKeys = 10'000;
  using Tails = std::array<std::array<char, kTailDigits>, kBlockKeys>;
  static const Tails kTails;

  void enter_block_of(std::uint64_t number);

  std::size_t digits_;
  std::uint64_t lowest_ = 1;
  std::uint64_t block_start_ = 0;
  std::array<char, kMinKeyBytes> head_{};
};

// Hands `sink` the phone numbers from number `first` on, one a line, many lines at a time. Throws
// kInvalid if there are not that many.
void write_key_lines(std::uint64_t first, std::uint64_t count,
                     const std::function<void(std::string_view)>& sink);

}  // namespace bloomgrid::bench
