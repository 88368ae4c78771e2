#include "router/http/lines.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/nowide/utf/utf.hpp>
#include <utility>

#include "common/base/units.h"

namespace bloomgrid::router::http {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Whether all bytes are from 1 to 127. The compiler vectorises it.
bool is_plain(std::string_view bytes) {
  std::uint8_t signs = 0;
  for (const char byte : bytes) signs |= static_cast<std::uint8_t>(byte | (byte - 1));
  return signs < 0x80;
}

bool is_text(std::string_view bytes) {
  namespace utf = boost::nowide::utf;
  for (const char* at = bytes.begin(); at != bytes.end();) {
    const utf::code_point character = utf::utf_traits<char>::decode(at, bytes.end());
    if (character == 0 || !utf::is_valid_codepoint(character)) return false;
  }
  return true;
}

}  // namespace

void LineBuffer::append(std::string_view bytes) {
  const std::size_t from = text_.empty() ? 0 : text_.size() - 1;
  text_ += bytes;
  std::string_view fresh = std::string_view(text_).substr(from);
  if (fresh.ends_with('\r')) fresh.remove_suffix(1);  // its LF may be yet to come
  const std::size_t end = fresh.find_last_of("\r\n");
  if (end != std::string_view::npos) whole_ = from + end + 1;
}

bool LineBuffer::full() const {
  return text_.size() > kByteOrderMark.size() + limits::kKeyBytes + 1;
}

std::string LineBuffer::take_block() {
  const std::size_t size = whole_ > 0 || !full() ? std::exchange(whole_, 0) : text_.size();
  std::string block = std::exchange(text_, text_.substr(size));
  block.resize(size);
  return block;
}

DigestedLines digest_lines(std::string_view block, const LineRules& rules, const Hashing& hashing) {
  DigestedLines lines;
  std::uint32_t index = 0;
  const auto refuse = [&](std::string_view fault) {
    throw Error(ErrorCode::kInvalid, fmt::format("line {} {}", rules.first_line + index, fault));
  };
  const auto next = [block](char c, std::size_t from) {
    return std::min(block.find(c, from), block.size());
  };
  const bool needs_check = !rules.raw && !is_plain(block);
  // Each is searched for again only once passed, so a body without CRs pays one scan for them.
  std::size_t cr = next('\r', 0);
  std::size_t lf = next('\n', 0);
  for (std::size_t start = 0; start < block.size(); ++index) {
    if (cr < start) cr = next('\r', start);
    if (lf < start) lf = next('\n', start);
    const std::size_t end = std::min(cr, lf);
    std::string_view line = block.substr(start, end - start);
    if (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    if (line.size() > limits::kKeyBytes) {
      refuse("is longer than " + format_bytes(limits::kKeyBytes));
    }
    if (needs_check && !is_text(line)) {
      refuse("is not UTF-8 text: convert it, or keep the bytes with ?raw=true");
    }
    line.empty() ? lines.empty_lines.push_back(index)
                 : lines.digests.push_back(hash_key(line, hashing));
    start = (lf == cr + 1 ? lf : end) + 1;
  }
  return lines;
}

}  // namespace bloomgrid::router::http
