#include "tools/input/csv_rows.h"

#include <bloomgrid/limits.h>

namespace bloomgrid::tools {

CsvRows::CsvRows(char delimiter) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, delimiter);
  csv_set_space_func(&parser_, [](unsigned char) { return 0; });
}

CsvRows::~CsvRows() { csv_free(&parser_); }

void CsvRows::trim_padding() {
  csv_set_space_func(&parser_, [](unsigned char c) { return c == ' ' ? 1 : 0; });
}

CsvRows::State CsvRows::feed(std::string_view line, std::uint64_t line_number) {
  if (state_ == State::kBroken) return state_;
  const bool new_row = state_ == State::kComplete;
  if (new_row) {
    cell_count_ = 0;
    row_bytes_ = 0;
    first_line_ = line_number;
  }
  // A stray quote (5" nail) is harmless within a line. After a quoted line break, it is the sign
  // of a quote that was never closed.
  csv_set_opts(&parser_, CSV_REPALL_NL | (new_row ? 0 : CSV_STRICT));
  row_bytes_ += line.size() + 1;
  state_ = State::kInQuotes;
  const bool too_long = !new_row && row_bytes_ > limits::kKeyBytes;
  if (too_long || !parse(line) || !parse("\n")) state_ = State::kBroken;
  return state_;
}

bool CsvRows::parse(std::string_view bytes) {
  const auto on_cell = [](void* data, std::size_t size, void* self) {
    CsvRows& rows = *static_cast<CsvRows*>(self);
    if (rows.cell_count_ == rows.cells_.size()) rows.cells_.emplace_back();
    rows.cells_[rows.cell_count_++].assign(static_cast<const char*>(data), size);
  };
  const auto on_row = [](int, void* self) {
    static_cast<CsvRows*>(self)->state_ = State::kComplete;
  };
  return csv_parse(&parser_, bytes.data(), bytes.size(), on_cell, on_row, this) == bytes.size();
}

}  // namespace bloomgrid::tools
