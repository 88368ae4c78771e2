#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace bloomgrid {

// A number that is a key as its decimal text. Characters and booleans are not.
template <typename T>
concept KeyInteger = std::integral<T> && !std::same_as<T, bool> && !std::same_as<T, char> &&
                     !std::same_as<T, wchar_t> && !std::same_as<T, char8_t> &&
                     !std::same_as<T, char16_t> && !std::same_as<T, char32_t>;

// The bytes of a key, for the length of a call. Strings and byte spans are taken as they are, and
// an integer as its decimal text, so that 42 and "42" are one key on every interface.
//
// For a type of your own, declare beside it a function that returns any of those:
//   std::string bloomgrid_key(const Email& email) { return email.user + "@" + email.domain; }
class Key {
 public:
  template <typename T>
  requires std::convertible_to<const T&, std::string_view> &&
      (!requires(const T& it) { bloomgrid_key(it); })Key(const T& text)
      : bytes_(text) {}

  template <typename T>
  requires std::convertible_to<const T&, std::span<const std::byte>> ||
      (std::convertible_to<const T&, std::span<const unsigned char>> &&
       !std::convertible_to<const T&, std::string_view>)Key(const T& bytes)
      : bytes_(reinterpret_cast<const char*>(std::data(bytes)), std::size(bytes)) {}

  template <KeyInteger T>
  Key(T number)
      : bytes_(digits_.data(), std::to_chars(digits_.begin(), digits_.end(), number).ptr) {}

  template <typename T>
  requires requires(const T& it) { bloomgrid_key(it); }
  Key(const T& value) : owned_(Key(bloomgrid_key(value)).bytes()), bytes_(owned_) {}

  Key(const Key&) = delete;
  Key& operator=(const Key&) = delete;

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::array<char, 40> digits_;  // enough for 128 bits
  std::string owned_;
  std::string_view bytes_;
};

}  // namespace bloomgrid
