#include "tools/cli/answer_lines.h"

#include <algorithm>

#include "common/json/json.h"

namespace bloomgrid::tools {
namespace {

char* put(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

}  // namespace

// Sized once a batch: appending to a std::string would cost two calls a key.
char* AnswerLines::make_room(Keys keys, std::size_t longest_ending) {
  std::size_t most = keys.size() * longest_ending;
  for (const std::string_view key : keys) most += key.size();
  buffer_.resize(std::max(buffer_.size(), most));
  return buffer_.data();
}

std::string_view AnswerLines::verdicts(Keys keys, std::span<const Answer> answers) {
  constexpr std::string_view kMaybe = "\tmaybe\n";
  char* out = make_room(keys, kMaybe.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    out = put(out, keys[i]);
    out = answers[i] == Answer::kAbsent ? put(out, "\tno\n") : put(out, kMaybe);
  }
  return {buffer_.data(), out};
}

std::string_view AnswerLines::json_verdicts(Keys keys, std::span<const Answer> answers) {
  buffer_.clear();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    boost::json::object verdict;
    set_bytes(verdict, "key", keys[i]);
    verdict["answer"] = answers[i] == Answer::kAbsent ? "no" : "maybe";
    buffer_ += json_line(std::move(verdict));
  }
  return buffer_;
}

std::string_view AnswerLines::unseen(Keys keys, std::span<const Answer> answers) {
  char* out = make_room(keys, 1);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (answers[i] == Answer::kNew || answers[i] == Answer::kStored) {
      out = put(put(out, keys[i]), "\n");
    }
  }
  return {buffer_.data(), out};
}

}  // namespace bloomgrid::tools
