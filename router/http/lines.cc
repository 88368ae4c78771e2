#include "router/http/lines.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <utility>

#include "common/base/lines.h"
#include "common/base/units.h"

namespace bloomgrid::router::http {

void LineBuffer::append(std::string_view bytes) {
  const std::size_t from = text_.empty() ? 0 : text_.size() - 1;
  text_ += bytes;
  std::string_view fresh = std::string_view(text_).substr(from);
  if (fresh.ends_with('\r')) fresh.remove_suffix(1);  // its LF may be yet to come
  if (const std::size_t size = whole_lines_of(fresh); size > 0) whole_ = from + size;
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
  const std::string_view text = rules.raw ? block : block.substr(0, find_non_text(block));
  for_each_line(block, [&](std::string_view line) {
    if (line.size() > limits::kKeyBytes) {
      refuse("is longer than " + format_bytes(limits::kKeyBytes));
    }
    if (line.end() > text.end()) {
      refuse("is not UTF-8 text: convert it, or keep the bytes with ?raw=true");
    }
    line.empty() ? lines.empty_lines.push_back(index)
                 : lines.digests.push_back(hash_key(line, hashing));
    ++index;
  });
  return lines;
}

}  // namespace bloomgrid::router::http
