#pragma once

#include <iconv.h>

#include <string>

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

}  // namespace bloomgrid::tools
