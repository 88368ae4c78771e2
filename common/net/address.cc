#include "common/net/address.h"

#include <bloomgrid/error.h>

#include <algorithm>
#include <charconv>

#include "common/base/units.h"

namespace bloomgrid::net {

Address Address::parse(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const std::string_view digits = colon == std::string_view::npos ? "" : text.substr(colon + 1);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const bool plain_host = std::ranges::all_of(host, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view(".-_:%").find(c) != std::string_view::npos;
  });

  std::uint16_t port = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), port);
  if (host.empty() || !plain_host || failure != std::errc() || end != digits.end() || port == 0) {
    throw Error(ErrorCode::kInvalid, "the address " + quote(text) + " is not HOST:PORT");
  }
  return {std::string(host), port};
}

std::string Address::text() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return (is_ipv6 ? "[" + host + "]" : host) + ":" + std::to_string(port);
}

}  // namespace bloomgrid::net
