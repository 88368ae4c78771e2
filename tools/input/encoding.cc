#include "tools/input/encoding.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>
#include <magic.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "common/base/units.h"

namespace bloomgrid::tools {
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

// libmagic's verdict, without the details after its first comma. Empty if it has none.
std::string identify(std::string_view sample, int flags) {
  const std::unique_ptr<magic_set, decltype(&magic_close)> magic(magic_open(flags), magic_close);
  if (!magic || magic_load(magic.get(), nullptr) != 0) return {};
  const char* verdict = magic_buffer(magic.get(), sample.data(), sample.size());
  const std::string text = verdict == nullptr ? "" : verdict;
  return text.substr(0, text.find(','));
}

}  // namespace

Decoder::Decoder(const std::string& encoding) : converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("unknown encoding {}; 'iconv -l' lists the names", quote(encoding)));
  }
}

Decoder::~Decoder() { iconv_close(converter_); }

bool Decoder::decode(std::string& bytes, std::string& text, bool last) {
  char* in = bytes.data();
  std::size_t in_left = bytes.size();
  int stop = E2BIG;
  while (stop == E2BIG) {
    std::size_t out_left = 2 * in_left + kStride;
    text.resize(text.size() + out_left);
    char* out = &text[text.size() - out_left];
    stop = iconv(converter_, &in, &in_left, &out, &out_left) == SIZE_MAX ? errno : 0;
    // Some encodings hold a letter back until they know that no accent follows.
    if (last && stop == 0) iconv(converter_, nullptr, nullptr, &out, &out_left);
    text.resize(text.size() - out_left);
  }
  bytes.erase(0, bytes.size() - in_left);
  return stop == 0 || (stop == EINVAL && !last);
}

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

std::string explain_non_text(std::string_view sample) {
  std::string encoding = identify(sample, MAGIC_MIME_ENCODING);
  if (encoding == "binary") {
    const std::string format = identify(sample, MAGIC_NONE);
    return fmt::format(
        "it looks like {}; unpack or export it as UTF-8 text, or give --encoding or --raw",
        format == "data" ? "binary data, or UTF-16 with no byte order mark" : format);
  }
  if (!encoding.starts_with("iso-") && !encoding.starts_with("utf-16") &&
      !encoding.starts_with("utf-32")) {
    encoding = "windows-1252";
  }
  return fmt::format(
      "its encoding may be {}; name the right one with --encoding, or keep the bytes with --raw",
      encoding);
}

}  // namespace bloomgrid::tools
