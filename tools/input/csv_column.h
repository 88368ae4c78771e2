#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace bloomgrid::tools {

class CsvRows;

// Picks one column out of a table, a line at a time. The header is the first row that holds the
// column's name, in any case, between commas, semicolons or tabs. Throws kInvalid, naming the
// line, rather than guess at a row.
class CsvColumn {
 public:
  explicit CsvColumn(std::string name);
  ~CsvColumn();

  // Takes the next line, without its line end. Returns the cell of the row that it completes,
  // valid until the next call; empty if there is none.
  std::string_view feed(std::string_view line, std::uint64_t line_number);
  // Call at the end of the input.
  void finish() const;

 private:
  void seek_header(std::string_view line, std::uint64_t line_number);
  bool adopt_if_header(std::unique_ptr<CsvRows>& candidate);
  std::string_view pick_cell(std::string_view line);
  [[noreturn]] void refuse_missing_column() const;

  std::string name_;
  // One for each delimiter, until the header is found.
  std::vector<std::unique_ptr<CsvRows>> candidates_;
  std::vector<std::string> widest_row_;  // the likeliest header, should none hold the name

  std::unique_ptr<CsvRows> rows_;
  std::uint64_t header_line_ = 0;
  std::size_t width_ = 0;
  std::size_t column_ = 0;
  bool delimiter_unproven_ = false;
};

}  // namespace bloomgrid::tools
