#include "tools/input/csv_column.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>
#include <clocale>
#include <cwchar>
#include <utility>

#include "common/base/units.h"
#include "tools/input/csv_rows.h"

namespace bloomgrid::tools {
namespace {

constexpr std::string_view kDelimiters = ",;\t";
// Far more than any title takes, and few enough that a misspelt name is refused at once.
constexpr std::uint64_t kHeaderSearchLines = 10'000;

[[noreturn]] void refuse(std::uint64_t line_number, std::string_view cause) {
  throw Error(ErrorCode::kInvalid, fmt::format("line {} {}", line_number, cause));
}

[[noreturn]] void refuse_open_quote(const CsvRows& rows) {
  refuse(rows.first_line(), "opens a quote that is not closed, and would swallow the rows below");
}

std::wstring bare_name(std::string_view cell) {
  cell.remove_prefix(std::min(cell.size(), cell.find_first_not_of(' ')));
  cell = cell.substr(0, cell.find_last_not_of(' ') + 1);
  if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')) {
    cell = cell.substr(1, cell.size() - 2);  // libcsv leaves the quotes that follow padding
  }
  return boost::nowide::utf::convert_string<wchar_t>(cell.data(), cell.data() + cell.size());
}

bool same_name(std::string_view a, std::string_view b) {
  static const locale_t unicode = [] {
    const locale_t found = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    if (found == nullptr) throw Error(ErrorCode::kInvalid, "--column needs the C.UTF-8 locale");
    return found;
  }();
  return wcscasecmp_l(bare_name(a).c_str(), bare_name(b).c_str(), unicode) == 0;
}

bool blank(std::span<const std::string> cells) {
  return std::ranges::all_of(
      cells, [](const std::string& cell) { return cell.find_first_not_of(' ') == cell.npos; });
}

}  // namespace

CsvColumn::CsvColumn(std::string name) : name_(std::move(name)) {
  for (const char delimiter : kDelimiters) {
    candidates_.push_back(std::make_unique<CsvRows>(delimiter));
  }
}

CsvColumn::~CsvColumn() = default;

std::string_view CsvColumn::feed(std::string_view line, std::uint64_t line_number) {
  if (!rows_) {
    seek_header(line, line_number);
    return {};
  }
  const CsvRows::State state = rows_->feed(line, line_number);
  if (state == CsvRows::State::kBroken) refuse_open_quote(*rows_);
  return state == CsvRows::State::kComplete ? pick_cell(line) : std::string_view();
}

void CsvColumn::finish() const {
  if (!rows_) refuse_missing_column();
  if (rows_->state() != CsvRows::State::kComplete) refuse_open_quote(*rows_);
}

void CsvColumn::seek_header(std::string_view line, std::uint64_t line_number) {
  if (line_number > kHeaderSearchLines) refuse_missing_column();
  for (std::unique_ptr<CsvRows>& candidate : candidates_) {
    if (candidate->feed(line, line_number) != CsvRows::State::kComplete) continue;
    if (adopt_if_header(candidate)) return;
    const std::span<const std::string> cells = candidate->cells();
    const std::size_t filled = cells.size() - std::ranges::count(cells, "");
    if (filled > widest_row_.size()) {
      widest_row_.assign(cells.begin(), cells.end());
      std::erase(widest_row_, "");
    }
  }
}

bool CsvColumn::adopt_if_header(std::unique_ptr<CsvRows>& candidate) {
  const std::span<const std::string> cells = candidate->cells();
  const auto named = [this](const std::string& cell) { return same_name(cell, name_); };
  const auto found = std::ranges::find_if(cells, named);
  if (found == cells.end()) return false;
  header_line_ = candidate->first_line();
  if (std::any_of(found + 1, cells.end(), named)) {
    refuse(header_line_, fmt::format("has more than one column {}; rename one", quote(name_)));
  }
  width_ = cells.size();
  column_ = found - cells.begin();
  delimiter_unproven_ = width_ == 1;
  // A header like "id, phone" shows that this file pads its cells.
  if (found->starts_with(' ') || found->ends_with(' ')) candidate->trim_padding();
  rows_ = std::move(candidate);
  return true;
}

std::string_view CsvColumn::pick_cell(std::string_view line) {
  const std::span<const std::string> cells = rows_->cells();
  if (blank(cells)) return {};
  const std::uint64_t line_number = rows_->first_line();
  // A lone name may be a title, with the real header below it and any delimiter.
  const bool splits_otherwise = std::exchange(delimiter_unproven_, false) && line == cells[0] &&
                                line.find_first_of(kDelimiters) != std::string_view::npos;
  if (splits_otherwise || (cells.size() > width_ && !blank(cells.subspan(width_)))) {
    refuse(line_number, fmt::format("has more cells than the header on line {}; put quotes around "
                                    "a cell that holds a comma, semicolon or tab",
                                    header_line_));
  }
  if (cells.size() <= column_) {
    refuse(line_number, fmt::format("ends after cell {}, but column {} is cell {}; complete or "
                                    "remove the row",
                                    cells.size(), quote(name_), column_ + 1));
  }
  if (cells[column_].find('\n') != std::string::npos) {
    refuse(line_number,
           fmt::format("has a line break in column {}; is a quote left open?", quote(name_)));
  }
  return cells[column_];
}

void CsvColumn::refuse_missing_column() const {
  constexpr std::size_t kMostColumns = 20;
  constexpr std::size_t kMostCharacters = 40;
  std::string message = "no row holds a column " + quote(name_);
  for (std::size_t i = 0; i < std::min(widest_row_.size(), kMostColumns); ++i) {
    message += (i == 0 ? "; the columns seem to be " : ", ");
    message += quote(fmt::format("{:.{}}", widest_row_[i], kMostCharacters));
  }
  if (widest_row_.size() > kMostColumns) message += ", ...";
  throw Error(ErrorCode::kInvalid, message);
}

}  // namespace bloomgrid::tools
