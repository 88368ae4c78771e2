#pragma once

#include <bloomgrid/answer.h>

#include <algorithm>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

namespace bloomgrid::test {

// The numbers from `first` on as keys, in the form that the SDK's batches take.
class NumberedKeys {
 public:
  NumberedKeys(std::uint64_t first, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) texts_.push_back(std::to_string(first + i));
    views_.assign(texts_.begin(), texts_.end());
  }
  NumberedKeys(const NumberedKeys&) = delete;
  NumberedKeys& operator=(const NumberedKeys&) = delete;

  [[nodiscard]] const std::vector<std::string_view>& views() const { return views_; }

 private:
  std::vector<std::string> texts_;
  std::vector<std::string_view> views_;
};

// Not std::views::iota, which Clang 14 cannot compile.
inline std::vector<int> numbers(int first, int count) {
  std::vector<int> all(count);
  std::iota(all.begin(), all.end(), first);
  return all;
}

inline std::size_t count(const Answers& answers, Answer kind) {
  return std::ranges::count(answers.keys, kind);
}

// The Error that `work` throws, if any.
template <typename Work>
std::optional<Error> error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

}  // namespace bloomgrid::test
