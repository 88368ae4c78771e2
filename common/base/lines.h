#pragma once

#include <algorithm>
#include <string_view>

// Lines of text, as files of keys and HTTP bodies hold them.
namespace bloomgrid {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The length of `text` up to and with its last line end.
inline std::size_t whole_lines_of(std::string_view text) { return text.find_last_of("\r\n") + 1; }

// Calls visit(line) for each line, empty ones too. A line ends at LF, CRLF, CR or the end of
// `text`. Any line loses a byte order mark at its start, since files get concatenated.
template <typename Visit>
void for_each_line(std::string_view text, Visit visit) {
  const auto next = [text](char c, std::size_t from) {
    return std::min(text.find(c, from), text.size());
  };
  // Each is searched for again only once passed, so a text without CRs pays one scan for them.
  std::size_t cr = next('\r', 0);
  std::size_t lf = next('\n', 0);
  for (std::size_t start = 0; start < text.size();) {
    if (cr < start) cr = next('\r', start);
    if (lf < start) lf = next('\n', start);
    const std::size_t end = std::min(cr, lf);
    std::string_view line(text.data() + start, end - start);
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    visit(line);
    start = (lf == cr + 1 ? lf : end) + 1;
  }
}

// The offset of the first byte that no UTF-8 text holds (NUL is one), or npos.
std::size_t find_non_text(std::string_view bytes);

}  // namespace bloomgrid
