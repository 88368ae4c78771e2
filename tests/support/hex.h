#pragma once

#include <fmt/ranges.h>

#include <span>
#include <string>
#include <string_view>

namespace bloomgrid::test {

inline std::string hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(std::as_bytes(std::span(bytes)), ""));
}

}  // namespace bloomgrid::test
