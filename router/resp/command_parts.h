#pragma once

#include <charconv>
#include <cmath>

#include "router/resp/commands.h"

// What the files of commands share.
namespace bloomgrid::router::resp {

std::span<const CommandSpec> filter_commands();      // BF.*
std::span<const CommandSpec> keyspace_commands();    // filters as Redis's keys
std::span<const CommandSpec> connection_commands();  // handshakes, and the like
std::span<const CommandSpec> lifetime_commands();    // renaming and expiry
std::span<const CommandSpec> transfer_commands();    // dumps
std::span<const CommandSpec> union_commands();

[[noreturn]] inline void refuse(const std::string& reply) {
  throw Error(ErrorCode::kInvalid, reply);
}
[[noreturn]] void refuse_size(std::string_view command);
// "ERR unknown WHAT "word"".
[[noreturn]] void refuse_word(std::string_view what, std::string_view word);

inline bool is_word(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  });
}

template <typename Number>
Number parse(std::string_view text, const char* refusal) {
  Number value{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end() || std::isnan(value)) refuse(refusal);
  return value;
}

inline std::int64_t parse_integer(std::string_view text) {
  return parse<std::int64_t>(text, "ERR value is not an integer or out of range");
}

// There is only number 0.
inline void check_database(std::string_view index) {
  if (parse_integer(index) != 0) refuse("ERR DB index is out of range");
}

// Whether `text` matches a pattern of *, ? and [...].
bool matches_glob(std::string_view pattern, std::string_view text);

inline void write_ok(Reply& reply) { reply.status("OK"); }

// Replies with `write(reply, value)`, or with the error.
template <typename T, typename Write>
Callback<T> replying(const Done& done, Write write) {
  return [done, write](const Result<T>& result) {
    done([&](Reply& it) {
      result.ok() ? void(write(it, *result)) : void(it.error(result.error()));
    });
  };
}

// Replies with `write(reply, info)` from a filter's counters, or with `missing(reply)`.
void describe(Peer& peer, std::string_view name, const Done& done,
              const std::function<void(Reply&, const FilterInfo&)>& write,
              const std::function<void(Reply&)>& missing = nullptr);

}  // namespace bloomgrid::router::resp
