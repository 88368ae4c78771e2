#include "tools/input/decoder.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>

#include <cerrno>
#include <cstdint>

#include "common/base/units.h"

namespace bloomgrid::tools {

Decoder::Decoder(const std::string& encoding) : converter_(iconv_open("UTF-8", encoding.c_str())) {
  if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("unknown encoding {}; 'iconv -l' lists the names", quote(encoding)));
  }
}

Decoder::~Decoder() { iconv_close(converter_); }

bool Decoder::decode(std::string& bytes, std::string& text, bool last) {
  constexpr std::size_t kRoomForAnyCharacter = 64;
  char* in = bytes.data();
  std::size_t in_left = bytes.size();
  int stop = E2BIG;
  while (stop == E2BIG) {
    std::size_t out_left = 2 * in_left + kRoomForAnyCharacter;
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

}  // namespace bloomgrid::tools
