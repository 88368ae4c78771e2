#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/input/byte_source.h"
#include "tools/input/csv_column.h"
#include "tools/input/decoder.h"

namespace bloomgrid::tools {

struct KeyFileOptions {
  std::string path = "-";
  std::optional<std::string> column;    // read a table, and take this column
  std::optional<std::string> encoding;  // convert from it to UTF-8
  bool raw = false;                     // accept bytes that are not UTF-8 text
};

// The keys of one block of input. They point into `text`, so a batch is reused, never moved.
struct KeyBatch {
  std::string text;
  std::vector<std::string_view> keys;
};

// Streams a file's keys in constant memory. A key is the exact bytes of a line or a cell; a line
// ends at LF, CRLF or CR. Byte order marks and empty lines are skipped.
// Throws kInvalid, naming the file, the line and the cause.
class KeyReader {
 public:
  explicit KeyReader(const KeyFileOptions& options);

  // Refills `batch` with what has arrived, which is nothing if `patience` runs out first. Yields no
  // key from a block that holds an error, so a small bad file yields none at all.
  void read(KeyBatch& batch, std::chrono::milliseconds patience);

  [[nodiscard]] bool ended() const { return source_.ended(); }
  [[nodiscard]] std::optional<double> progress() const { return source_.progress(); }

 private:
  void read_whole_lines(std::string& text, std::chrono::milliseconds patience);
  void pick_cells(CsvColumn& column, KeyBatch& batch);
  // Calls visit(line) for each line of `text`, and counts them.
  template <typename Visit>
  void take_lines(std::string_view text, Visit visit);
  // Throws for the line that `preceding`, which is not yet counted, leads up to.
  [[noreturn]] void refuse_after(std::string_view preceding, std::string_view cause);

  KeyFileOptions options_;
  ByteSource source_;
  std::optional<Decoder> decoder_;
  std::optional<CsvColumn> column_;
  std::string undecoded_;
  std::string unfinished_line_;
  std::string cells_;
  std::uint64_t line_number_ = 1;
  bool after_cr_ = false;  // the last block ended in CR, so an LF would end no line
};

}  // namespace bloomgrid::tools
