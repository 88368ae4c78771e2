#include "common/base/units.h"

#include <fmt/format.h>

#include <array>
#include <boost/nowide/utf/utf.hpp>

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

std::string format_duration(std::chrono::milliseconds time) {
  constexpr std::array<std::pair<std::int64_t, std::string_view>, 5> kUnits{
      {{86'400'000, "d"}, {3'600'000, "h"}, {60'000, "m"}, {1000, "s"}, {1, "ms"}}};
  std::string text;
  std::int64_t left = time.count();
  for (const auto& [millis, unit] : kUnits) {
    if (left >= millis) text += fmt::format("{}{}{}", text.empty() ? "" : " ", left / millis, unit);
    left %= millis;
  }
  return text.empty() ? "0s" : text;
}

// fmt 9 aborts on some invalid UTF-8, so it is given one valid character at a time.
std::string quote(std::string_view text) {
  using Utf8 = boost::nowide::utf::utf_traits<char>;
  std::string quoted = "\"";
  for (const char* at = text.begin(); at != text.end();) {
    const char* next = at;
    if (boost::nowide::utf::is_valid_codepoint(Utf8::decode(next, text.end()))) {
      const std::string escaped = fmt::format("{:?}", std::string_view(at, next));
      quoted.append(escaped, 1, escaped.size() - 2);
      at = next;
    } else {
      quoted += fmt::format("\\x{:02x}", static_cast<unsigned char>(*at++));
    }
  }
  return quoted + '"';
}

}  // namespace bloomgrid
