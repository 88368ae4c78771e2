#pragma once

#include <bloomgrid/answer.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace bloomgrid::router::resp {

// Appends RESP2 values to a buffer.
class Reply {
 public:
  explicit Reply(std::string& out) : out_(out) {}

  Reply& status(std::string_view text);
  // `text` starts with its kind, such as "ERR".
  Reply& error(std::string_view text);
  Reply& error(const Error& error);
  Reply& integer(std::uint64_t value);
  Reply& bulk(std::string_view bytes);
  Reply& null();
  Reply& array(std::size_t size);

  // The reply to one add or lookup: an array, or a single value. `error` is why keys failed.
  enum class Shape { kSingle, kArray };
  void answers(std::span<const Answer> keys, const std::optional<Error>& error, Shape shape);

 private:
  Reply& number(char marker, std::uint64_t value);
  void booleans(std::span<const Answer> keys);

  std::string& out_;
};

}  // namespace bloomgrid::router::resp
