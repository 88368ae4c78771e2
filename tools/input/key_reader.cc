#include "tools/input/key_reader.h"

#include <bloomgrid/error.h>
#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <utility>

#include "common/base/lines.h"
#include "common/base/units.h"

namespace bloomgrid::tools {
namespace {

constexpr std::string_view kNotText =
    "is not UTF-8 text: give its --encoding, such as utf-16 or windows-1252; unpack an archive or "
    "export a workbook as text; or keep the bytes with --raw";

// A key and its line end take two bytes or more of any encoding.
static_assert(ByteSource::kBlockBytes / 2 < limits::kKeysPerCall);

Error naming_file(const std::string& path, const Error& error) {
  return {error.code(), fmt::format("cannot read {}: {}",
                                    path == "-" ? "standard input" : quote(path), error.what())};
}

[[noreturn]] void refuse_long_line(std::uint64_t line_number) {
  throw Error(ErrorCode::kInvalid, fmt::format("line {} is longer than {}, the limit for a key",
                                               line_number, format_bytes(limits::kKeyBytes)));
}

}  // namespace

KeyReader::KeyReader(const KeyFileOptions& options) try : options_(options), source_(options.path) {
  if (options.encoding) decoder_.emplace(*options.encoding);
  if (options.column) column_.emplace(*options.column);
} catch (const Error& error) {
  throw naming_file(options.path, error);
}

template <typename Visit>
void KeyReader::take_lines(std::string_view text, Visit visit) {
  if (text.empty()) return;
  if (std::exchange(after_cr_, text.back() == '\r') && text[0] == '\n') text.remove_prefix(1);
  for_each_line(text, [&](std::string_view line) {
    if (line.size() > limits::kKeyBytes) refuse_long_line(line_number_);
    visit(line);
    ++line_number_;
  });
}

void KeyReader::read(KeyBatch& batch, std::chrono::milliseconds patience) try {
  batch.keys.clear();
  read_whole_lines(batch.text, patience);
  if (column_) {
    pick_cells(*column_, batch);
  } else {
    take_lines(batch.text, [&batch](std::string_view line) {
      if (!line.empty()) batch.keys.emplace_back(line.data(), line.size());
    });
  }
  if (unfinished_line_.size() > limits::kKeyBytes + kByteOrderMark.size()) {
    refuse_long_line(line_number_);
  }
} catch (const Error& error) {
  throw naming_file(options_.path, error);
}

void KeyReader::read_whole_lines(std::string& text, std::chrono::milliseconds patience) {
  text = unfinished_line_;
  source_.read(decoder_ ? undecoded_ : text, patience);
  if (decoder_ && !decoder_->decode(undecoded_, text, ended())) {
    refuse_after(text, "is not in the encoding " + quote(options_.encoding.value_or("")));
  }
  const std::size_t whole_lines = ended() ? text.size() : whole_lines_of(text);
  if (!options_.raw) {
    const std::size_t bad = find_non_text({text.data(), whole_lines});
    if (bad != std::string_view::npos) refuse_after({text.data(), bad}, kNotText);
  }
  unfinished_line_.assign(text, whole_lines);
  text.resize(whole_lines);
}

void KeyReader::pick_cells(CsvColumn& column, KeyBatch& batch) {
  cells_.clear();
  take_lines(batch.text, [&](std::string_view line) {
    const std::string_view cell = column.feed(line, line_number_);
    if (!cell.empty()) cells_.append(cell).push_back('\n');
  });
  if (ended()) column.finish();
  batch.text = cells_;
  for (std::string_view rest = batch.text; !rest.empty();) {
    rest.remove_prefix(batch.keys.emplace_back(rest.substr(0, rest.find('\n'))).size() + 1);
  }
}

void KeyReader::refuse_after(std::string_view preceding, std::string_view cause) {
  take_lines(preceding.substr(0, whole_lines_of(preceding)), [](std::string_view) {});
  throw Error(ErrorCode::kInvalid, fmt::format("line {} {}", line_number_, cause));
}

}  // namespace bloomgrid::tools
