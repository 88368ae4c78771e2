#include "common/base/units.h"

#include <fmt/format.h>

#include <array>

namespace bloomgrid {

std::string format_bytes(std::uint64_t bytes) {
  static constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double size = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{:.{}f} {}", size, size < 10 ? 2 : 1, kUnits.at(unit));
}

std::string format_count(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

std::string quote(std::string_view text) { return fmt::format("{:?}", text); }

}  // namespace bloomgrid
