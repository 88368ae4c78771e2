#include "tools/bench/resp_scanner.h"

#include <bloomgrid/error.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/base/units.h"

namespace bloomgrid::bench {
namespace {

constexpr std::size_t kAnswerBytes = 4;  // ":0\r\n"
constexpr std::size_t kLongestLine = 4096;

std::uint32_t word_at(const char* bytes) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// Consumes whole answers from the front of `bytes`, with no branch on their values.
std::uint8_t* take_answers(std::string_view& bytes, std::uint8_t* out) {
  const std::uint32_t one = word_at(":1\r\n");
  const std::uint32_t value_bit = one ^ word_at(":0\r\n");
  std::string_view rest = bytes;
  while (rest.size() >= kAnswerBytes && (word_at(rest.data()) | value_bit) == one) {
    *out++ = rest[1] & 1;
    rest.remove_prefix(kAnswerBytes);
  }
  bytes = rest;
  return out;
}

Error unexpected(std::string_view line) {
  constexpr std::size_t kShownBytes = 200;
  const std::string shown = quote(line.substr(0, std::min(line.find('\r'), kShownBytes)));
  return {
      ErrorCode::kInvalid,
      (line.starts_with('-') ? "the server refused: " : "not a reply of a Bloom filter: ") + shown};
}

}  // namespace

void RespScanner::scan(std::string_view bytes, std::vector<std::uint8_t>& answers) {
  answers.resize(bytes.size() / kAnswerBytes + 1);
  std::uint8_t* out = answers.data();
  while (true) {
    if (line_.empty()) out = take_answers(bytes, out);
    const std::size_t end = bytes.find('\n');
    if (end == std::string_view::npos) break;
    const std::string line = std::exchange(line_, {}).append(bytes.substr(0, end + 1));
    bytes.remove_prefix(end + 1);
    if (line == ":0\r\n" || line == ":1\r\n" || line == "+OK\r\n") {
      *out++ = line[1] == '0' ? 0 : 1;
    } else if (!line.starts_with('*')) {
      throw unexpected(line);
    }
  }
  line_.append(bytes);
  if (line_.size() > kLongestLine) throw unexpected(std::exchange(line_, {}));
  answers.resize(out - answers.data());
}

}  // namespace bloomgrid::bench
