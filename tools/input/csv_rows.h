#pragma once

#include <csv.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bloomgrid::tools {

// Assembles lines into rows of cells, through libcsv. Spaces are part of a cell.
class CsvRows {
 public:
  enum class State {
    kComplete,
    kInQuotes,  // the row goes on in the next line
    kBroken,    // for good: a quote was left open, and took in other rows
  };

  explicit CsvRows(char delimiter);
  ~CsvRows();
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;

  // From now on, spaces outside quotes at either end of a cell are dropped.
  void trim_padding();
  // Takes the next line, without its line end.
  State feed(std::string_view line, std::uint64_t line_number);

  [[nodiscard]] State state() const { return state_; }
  // Of the latest row.
  [[nodiscard]] std::span<const std::string> cells() const { return {cells_.data(), cell_count_}; }
  [[nodiscard]] std::uint64_t first_line() const { return first_line_; }

 private:
  bool parse(std::string_view bytes);

  csv_parser parser_{};
  State state_ = State::kComplete;
  std::vector<std::string> cells_;  // never shrinks, so that rows reuse its memory
  std::size_t cell_count_ = 0;
  std::size_t row_bytes_ = 0;
  std::uint64_t first_line_ = 0;
};

}  // namespace bloomgrid::tools
