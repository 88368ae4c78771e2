#include "tools/input/key_reader.h"

#include <bloomgrid/error.h>
#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/units.h"

namespace bloomgrid::tools {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// A key and its line end take two bytes or more of any encoding.
static_assert(ByteSource::kBlockBytes / 2 < limits::kKeysPerCall);

Error naming_file(const std::string& path, const Error& error) {
  return {error.code(), fmt::format("cannot read {}: {}",
                                    path == "-" ? "standard input" : quote(path), error.what())};
}

// The length of `text` up to and with its last line end.
std::size_t whole_lines_of(std::string_view text) { return text.find_last_of("\r\n") + 1; }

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
void KeyReader::for_each_line(std::string_view text, Visit visit) {
  if (text.empty()) return;
  const auto next = [text](char c, std::size_t from) {
    return std::min(text.find(c, from), text.size());
  };
  std::size_t start = std::exchange(after_cr_, text.back() == '\r') && text[0] == '\n' ? 1 : 0;
  // Each is searched for again only once passed, so a file without CRs pays one scan for them.
  std::size_t cr = next('\r', start);
  std::size_t lf = next('\n', start);
  for (; start < text.size(); ++line_number_) {
    if (cr < start) cr = next('\r', start);
    if (lf < start) lf = next('\n', start);
    const std::size_t end = std::min(cr, lf);
    std::string_view line(text.data() + start, end - start);
    // On any line, since files get concatenated.
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (line.size() > limits::kKeyBytes) refuse_long_line(line_number_);
    visit(line);
    start = (lf == cr + 1 ? lf : end) + 1;
  }
}

void KeyReader::read(KeyBatch& batch, std::chrono::milliseconds patience) try {
  batch.keys.clear();
  read_whole_lines(batch.text, patience);
  if (column_) {
    pick_cells(*column_, batch);
  } else {
    for_each_line(batch.text, [&batch](std::string_view line) {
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
  if (!options_.raw) check_is_text(text, whole_lines);
  unfinished_line_.assign(text, whole_lines);
  text.resize(whole_lines);
}

void KeyReader::check_is_text(std::string_view text, std::size_t whole_lines) {
  const std::size_t bad = find_non_text(text.substr(0, whole_lines));
  if (bad == std::string_view::npos) return;
  // A format shows at the start of the file; an encoding, where the trouble is.
  constexpr std::size_t kNearStart = 4096;
  const std::string_view preceding = text.substr(0, bad);
  const std::size_t sample = line_number_ == 1 && bad < kNearStart ? 0 : whole_lines_of(preceding);
  refuse_after(preceding, "is not UTF-8 text: " + explain_non_text(text.substr(sample)));
}

void KeyReader::pick_cells(CsvColumn& column, KeyBatch& batch) {
  cells_.clear();
  for_each_line(batch.text, [&](std::string_view line) {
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
  for_each_line(preceding.substr(0, whole_lines_of(preceding)), [](std::string_view) {});
  throw Error(ErrorCode::kInvalid, fmt::format("line {} {}", line_number_, cause));
}

}  // namespace bloomgrid::tools
