#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace bloomgrid::net {

struct Address {
  std::string host;  // a name, or an IPv4 or IPv6 address
  std::uint16_t port = 0;

  // From "HOST:PORT" or "[IPV6]:PORT". Throws kInvalid.
  static Address parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

}  // namespace bloomgrid::net
