#pragma once

#include <bloomgrid/answer.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/request.h"

// Requests and answers, in the forms that the SDK takes and gives.
namespace bloomgrid::bench {

class SdkKeys {
 public:
  explicit SdkKeys(std::size_t key_bytes) : key_bytes_(key_bytes), writer_(key_bytes) {}

  // Valid until the next call.
  std::span<const std::string_view> render(Request request) {
    if (keys_.size() < request.count) {
      text_.assign(request.count * key_bytes_, kKeyPadding);
      keys_.clear();
      for (std::size_t at = 0; at < text_.size(); at += key_bytes_) {
        keys_.emplace_back(&text_[at], key_bytes_);
      }
    }
    write_keys(request, writer_, text_.data(), key_bytes_);
    return std::span(keys_).first(request.count);
  }

 private:
  std::size_t key_bytes_;
  KeyWriter writer_;
  std::string text_;
  std::vector<std::string_view> keys_;  // into text_
};

// As an Arrival has them. Throws the answers' error.
inline void write_flags(const Answers& answers, std::vector<std::uint8_t>& flags) {
  if (answers.error) throw Error(*answers.error);
  flags.resize(answers.keys.size());
  std::ranges::transform(answers.keys, flags.begin(), [](Answer answer) {
    return answer != Answer::kAbsent && answer != Answer::kSeen;
  });
}

}  // namespace bloomgrid::bench
