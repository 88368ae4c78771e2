#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/filter/digest.h"

// Keys as the command line reads them from a file: a line ends at LF, CRLF or CR, a byte order
// mark at its start is dropped, and an empty line is no key.
namespace bloomgrid::router::http {

// Cuts a stream into blocks of whole lines.
class LineBuffer {
 public:
  void append(std::string_view bytes);
  // The stream is over, so its last line needs no line end.
  void finish() { whole_ = text_.size(); }

  [[nodiscard]] std::size_t size() const { return text_.size(); }
  // Append no more until a block has been taken.
  [[nodiscard]] bool full() const;
  [[nodiscard]] bool has_block() const { return whole_ > 0 || full(); }
  // All the whole lines; or the start of one so long that digest_lines() refuses it.
  std::string take_block();

 private:
  std::string text_;
  std::size_t whole_ = 0;
};

struct DigestedLines {
  std::vector<Digest> digests;
  std::vector<std::uint32_t> empty_lines;  // counted from 0 in the block
};

struct LineRules {
  std::uint64_t first_line = 1;  // for messages
  bool raw = false;              // accept bytes that are not UTF-8 text
};

// Throws kInvalid, naming the line but not its key.
DigestedLines digest_lines(std::string_view block, const LineRules& rules, const Hashing& hashing);

}  // namespace bloomgrid::router::http
