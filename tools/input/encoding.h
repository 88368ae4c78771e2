#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

namespace bloomgrid::tools {

// Converts a stream to UTF-8.
class Decoder {
 public:
  // Throws kInvalid for a name that iconv does not know.
  explicit Decoder(const std::string& encoding);
  ~Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // Moves every whole character of `bytes` to the end of `text`; `last` says that no more will
  // come. False if it stopped at bytes that are not in the encoding.
  [[nodiscard]] bool decode(std::string& bytes, std::string& text, bool last);

 private:
  iconv_t converter_;
};

// The offset of the first byte that no UTF-8 text holds (NUL is one), or npos.
std::size_t find_non_text(std::string_view bytes);

// Says what `sample` is, given that it is not UTF-8 text, and what to do about it.
std::string explain_non_text(std::string_view sample);

}  // namespace bloomgrid::tools
