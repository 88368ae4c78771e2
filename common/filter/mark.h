#pragma once

#include <cstdint>

namespace bloomgrid {

// What an add decided for one key: the layer that holds it and whether it was new, or why it was
// refused. One byte; logs and replicas carry it beside the digest, so its values are a format.
class Mark {
 public:
  constexpr Mark() = default;
  static constexpr Mark stored(std::uint32_t layer, bool is_new) {
    return Mark(static_cast<std::uint8_t>(layer | (is_new ? kNewBit : 0U)));
  }
  static constexpr Mark not_held() { return Mark(kNotHeld); }  // its partition is not open here
  static constexpr Mark full() { return Mark(0x7e); }          // no further layer is allowed
  static constexpr Mark no_memory() { return Mark(0x7d); }     // the arena refused the next layer

  [[nodiscard]] constexpr bool is_stored() const { return (byte_ & kRefusedBit) == 0; }
  [[nodiscard]] constexpr bool is_new() const { return (byte_ & kNewBit) != 0; }
  [[nodiscard]] constexpr std::uint32_t layer() const { return byte_ & (kRefusedBit - 1U); }
  friend constexpr bool operator==(Mark, Mark) = default;

 private:
  static constexpr std::uint8_t kNewBit = 0x80;
  static constexpr std::uint8_t kRefusedBit = 0x40;
  static constexpr std::uint8_t kNotHeld = 0x7f;
  explicit constexpr Mark(std::uint8_t byte) : byte_(byte) {}

  std::uint8_t byte_ = kNotHeld;
};

}  // namespace bloomgrid
