#include "common/base/lines.h"

#include <boost/nowide/utf/utf.hpp>
#include <cstdint>

namespace bloomgrid {
namespace {

constexpr std::size_t kStride = 64;

// Whether the next kStride bytes are all from 1 to 127. The compiler vectorises it.
bool plain_ascii(const char* bytes) {
  std::uint8_t signs = 0;
  for (std::size_t i = 0; i < kStride; ++i) {
    signs |= static_cast<std::uint8_t>(bytes[i] | (bytes[i] - 1));
  }
  return signs < 0x80;
}

}  // namespace

std::size_t find_non_text(std::string_view bytes) {
  namespace utf = boost::nowide::utf;
  const char* const end = bytes.data() + bytes.size();
  for (const char* at = bytes.data(); at != end;) {
    const std::size_t stride = std::min<std::size_t>(kStride, end - at);
    const char* const stop = at + stride;
    if (stride == kStride && plain_ascii(at)) at = stop;
    while (at < stop) {
      const std::size_t offset = at - bytes.data();
      const utf::code_point character = utf::utf_traits<char>::decode(at, end);
      if (character == 0 || !utf::is_valid_codepoint(character)) return offset;
    }
  }
  return std::string_view::npos;
}

}  // namespace bloomgrid
