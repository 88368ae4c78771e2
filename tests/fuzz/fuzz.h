#pragma once

#include <bloomgrid/error.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace bloomgrid::test {

// Each target defines it. Any exception that it lets out is a fault.
void fuzz(std::string_view input);

// Takes a byte off the front, to choose a parser or its options by.
inline unsigned take_byte(std::string_view& input) {
  if (input.empty()) return 0;
  const unsigned byte = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return byte;
}

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// Whether `parse` accepts its input. It may refuse only with an Error of one line.
template <typename Parse>
bool accepts(Parse parse) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    require(std::string_view(error.what()).find('\n') == std::string_view::npos,
            "an error is one line");
    return false;
  }
}

}  // namespace bloomgrid::test
