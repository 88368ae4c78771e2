#pragma once

#include <bloomgrid/answer.h>

#include <span>
#include <string>
#include <string_view>

namespace bloomgrid::tools {

// Turns a batch's answers into lines of output. Each result is valid until the next call.
class AnswerLines {
 public:
  using Keys = std::span<const std::string_view>;

  // KEY<tab>maybe or KEY<tab>no. No key may have failed.
  std::string_view verdicts(Keys keys, std::span<const Answer> answers);
  // The same, as one JSON object a line.
  std::string_view json_verdicts(Keys keys, std::span<const Answer> answers);
  // The keys that were new, or may have been: a repeated line is better than a lost one.
  std::string_view unseen(Keys keys, std::span<const Answer> answers);

 private:
  char* make_room(Keys keys, std::size_t longest_ending);

  std::string buffer_;
};

}  // namespace bloomgrid::tools
