#include "router/resp/reply.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace bloomgrid::router::resp {

Reply& Reply::status(std::string_view text) {
  out_.append("+").append(text).append("\r\n");
  return *this;
}

Reply& Reply::error(std::string_view text) {
  out_ += '-';
  std::ranges::replace_copy_if(
      text, std::back_inserter(out_), [](char c) { return c == '\r' || c == '\n'; }, ' ');
  out_ += "\r\n";
  return *this;
}

// Clients match on RedisBloom's wording of these.
Reply& Reply::error(const Error& error) {
  switch (error.code()) {
    case ErrorCode::kNotFound:
      return this->error("ERR not found");
    case ErrorCode::kExists:
      return this->error("ERR item exists");
    case ErrorCode::kFull:
      return this->error("ERR non scaling filter is full");
    case ErrorCode::kUnauthenticated:
      return this->error(std::string("NOAUTH ") + error.what());
    default:
      return this->error(std::string("ERR ") + error.what());
  }
}

Reply& Reply::integer(std::uint64_t value) { return number(':', value); }

Reply& Reply::signed_integer(std::int64_t value) {
  out_.append(":").append(fmt::format_int(value).c_str()).append("\r\n");
  return *this;
}

Reply& Reply::bulk(std::string_view bytes) {
  number('$', bytes.size());
  out_.append(bytes).append("\r\n");
  return *this;
}

Reply& Reply::null() {
  out_ += resp3_ ? "_\r\n" : "$-1\r\n";
  return *this;
}

Reply& Reply::array(std::size_t size) { return number('*', size); }

Reply& Reply::map(std::size_t pairs) { return resp3_ ? number('%', pairs) : array(2 * pairs); }

void Reply::answers(std::span<const Answer> keys, const std::optional<Error>& error, Shape shape) {
  // In a filter that does not exist, no key does.
  const bool failures_count = error && error->code() != ErrorCode::kNotFound;
  const auto failed = failures_count ? std::ranges::find(keys, Answer::kFailed) : keys.end();
  const std::span<const Answer> answered(keys.begin(), failed);
  const bool unsure =
      std::memchr(answered.data(), static_cast<int>(Answer::kStored), answered.size()) != nullptr;
  if (shape == Shape::kSingle && keys.size() > 1 && (unsure || failed != keys.end())) {
    for (const Answer& key : keys) answers({&key, 1}, error, shape);
  } else if (unsure && failed == keys.end()) {
    this->error("ERR stored, but a failover left it unknown whether the key was new");
  } else if (failed == keys.end()) {
    if (shape == Shape::kArray) array(keys.size());
    booleans(keys);
  } else {
    // RedisBloom ends the array early at a full filter. Any other failure is of the whole command,
    // since some clients hand back an error inside an array as if it were a value.
    if (shape == Shape::kArray && error->code() == ErrorCode::kFull && !unsure) {
      array(answered.size() + 1);
      booleans(answered);
    }
    this->error(*error);
  }
}

Reply& Reply::number(char marker, std::uint64_t value) {
  const fmt::format_int digits(value);
  out_.append(1, marker).append(digits.data(), digits.size()).append("\r\n");
  return *this;
}

void Reply::booleans(std::span<const Answer> keys) {
  constexpr std::size_t kWidth = 4;
  const std::size_t start = out_.size();
  out_.resize(start + keys.size() * kWidth);
  char* at = out_.data() + start;
  const char marker = resp3_ ? '#' : ':';
  const char no = resp3_ ? 'f' : '0';
  const char yes = resp3_ ? 't' : '1';
  for (const Answer answer : keys) {
    const std::array<char, kWidth> text{
        marker, answer == Answer::kMaybe || answer == Answer::kNew ? yes : no, '\r', '\n'};
    std::memcpy(at, text.data(), kWidth);
    at += kWidth;
  }
}

}  // namespace bloomgrid::router::resp
