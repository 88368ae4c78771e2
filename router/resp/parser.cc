#include "router/resp/parser.h"

#include <bloomgrid/error.h>
#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/base/units.h"

namespace bloomgrid::router::resp {
namespace {

constexpr std::size_t kFirstBufferBytes = std::size_t{4} << 10;
// A buffer grows to this while reads fill it, and beyond only while one command needs it.
constexpr std::size_t kBusyBufferBytes = std::size_t{256} << 10;
constexpr std::size_t kMostInlineBytes = std::size_t{64} << 10;
constexpr std::size_t kMostRepeats = 4096;
constexpr std::size_t kMostArguments = limits::kKeysPerCall + 16;

[[noreturn]] void refuse(std::string_view cause) {
  throw Error(ErrorCode::kInvalid, fmt::format("Protocol error: {}", cause));
}

[[noreturn]] void refuse_length(char marker) {
  refuse(marker == '*'
             ? "a command may have at most " + format_count(limits::kKeysPerCall) + " keys"
             : "a key may have at most " + format_bytes(limits::kKeyBytes));
}

[[noreturn]] void refuse_marker(char found) { refuse("expected '$', got " + quote({&found, 1})); }

bool is_digit(char c) { return static_cast<unsigned char>(c - '0') <= 9; }

}  // namespace

std::span<char> Parser::space(bool frugal) {
  if (expected_ == 0) {
    arguments_.clear();
    start_ = cursor_;
    if (arguments_.capacity() * sizeof(std::string_view) >
        (frugal ? kFirstBufferBytes : kBusyBufferBytes))
      arguments_.shrink_to_fit();
  }
  const auto kept = pending_bytes();
  if (kept >= limits::kRequestBytes) {
    refuse("a command may have at most " + format_bytes(limits::kRequestBytes));
  }
  const auto room = static_cast<std::size_t>(buffer_.get() + capacity_ - end_);
  if (kept > 0 && room >= capacity_ / 4) return {end_, room};

  usual_ = std::clamp(std::max(usual_, room == 0 ? 2 * capacity_ : capacity_), kFirstBufferBytes,
                      kBusyBufferBytes);
  const std::size_t capacity = frugal && kept == 0 ? kFirstBufferBytes : std::max(usual_, 2 * kept);
  std::unique_ptr<char[]> old;
  if (capacity != std::exchange(capacity_, capacity)) {
    old = std::exchange(buffer_, std::make_unique_for_overwrite<char[]>(capacity));
  }
  char* const base = buffer_.get();
  if (kept > 0) std::memmove(base, start_, kept);
  for (std::string_view& it : arguments_) it = {base + (it.data() - start_), it.size()};
  cursor_ = base + (cursor_ - start_);
  start_ = base;
  end_ = base + kept;
  return {end_, capacity_ - kept};
}

// The end of a large buffer has not been touched yet, and so takes no memory.
std::size_t Parser::held_bytes() const {
  if (pending_bytes() == 0) return 0;
  return std::max<std::size_t>(end_ - buffer_.get(), std::min(capacity_, kBusyBufferBytes)) +
         arguments_.capacity() * sizeof(std::string_view);
}

Command Parser::next() {
  while (expected_ == 0) {
    arguments_.clear();
    start_ = cursor_;
    if (cursor_ == end_) return {};
    if (*cursor_ != '*') {
      if (!parse_inline()) return {};
      if (!arguments_.empty()) return arguments_;
      continue;
    }
    std::size_t count = 0;
    const char* const body = parse_length(cursor_, '*', kMostArguments, count);
    if (body == nullptr) return {};
    cursor_ = body;
    expected_ = count;
  }
  if (!parse_arguments()) return {};
  expected_ = 0;
  return arguments_;
}

// Null if it has not all arrived.
[[gnu::always_inline]] inline const char* Parser::parse_argument(const char* at) {
  std::size_t length = 0;
  const char* const body = parse_length(at, '$', limits::kKeyBytes, length);
  if (body == nullptr || static_cast<std::size_t>(end_ - body) < length + 2) return nullptr;
  if (std::memcmp(body + length, "\r\n", 2) != 0) refuse("a string is longer than it says");
  arguments_.emplace_back(body, length);
  return body + length + 2;
}

bool Parser::parse_arguments() {
  const char* at = cursor_;
  for (std::size_t left = expected_ - arguments_.size(); left > 0; --left) {
    const char* const after = parse_argument(at);
    if (after == nullptr) break;
    at = after;
  }
  cursor_ = at;
  return arguments_.size() == expected_;
}

Command Parser::with_repeats() {
  if (*start_ != '*' || arguments_.size() < 2) return arguments_;
  const std::string_view head(start_, arguments_[arguments_.size() - 2].end() + 2);
  try {
    while (arguments_.size() < kMostRepeats && std::string_view(cursor_, end_).starts_with(head)) {
      const char* const after = parse_argument(cursor_ + head.size());
      if (after == nullptr) break;
      cursor_ = after;
    }
  } catch (const Error&) {
    // next() comes to it again, once those before it have been answered.
  }
  return arguments_;
}

[[gnu::always_inline]] inline const char* Parser::parse_length(const char* at, char marker,
                                                               std::size_t most,
                                                               std::size_t& length) const {
  constexpr std::ptrdiff_t kMostDigits = 10;
  if (at == end_) return nullptr;
  if (*at != marker) refuse_marker(*at);
  const char* const digits = ++at;
  const char* const stop = digits + std::min(end_ - digits, kMostDigits);
  std::size_t value = 0;
  for (; at != stop && is_digit(*at); ++at)
    value = value * 10 + static_cast<std::size_t>(*at - '0');
  if (value > most) refuse_length(marker);
  if (end_ - at < 2) return nullptr;
  if (at == digits || std::memcmp(at, "\r\n", 2) != 0) refuse("invalid length");
  length = value;
  return at + 2;
}

bool Parser::parse_inline() {
  const std::string_view rest(cursor_, end_);
  const std::size_t length = rest.find('\n');
  if (std::min(length, rest.size()) > kMostInlineBytes) refuse("too big inline request");
  if (length == std::string_view::npos) return false;
  cursor_ += length + 1;
  const std::string_view line = rest.substr(0, length);
  // Redis would take the quotes off. Keeping them would store another key than was meant.
  if (line.find_first_of("\"'") != std::string_view::npos) {
    refuse("quotes in an inline command; send an array of bulk strings");
  }
  constexpr std::string_view kBlank = " \t\r";
  for (std::size_t from = line.find_first_not_of(kBlank); from != std::string_view::npos;) {
    const std::size_t to = std::min(line.find_first_of(kBlank, from), line.size());
    arguments_.push_back(line.substr(from, to - from));
    from = line.find_first_not_of(kBlank, to);
  }
  return true;
}

}  // namespace bloomgrid::router::resp
