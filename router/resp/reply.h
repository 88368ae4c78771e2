#pragma once

#include <bloomgrid/answer.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace bloomgrid::router::resp {

enum class Protocol { kResp2 = 2, kResp3 = 3 };

// Appends values to a buffer, in the form that a connection's protocol has for each.
class Reply {
 public:
  Reply(std::string& out, Protocol protocol) : out_(out), resp3_(protocol == Protocol::kResp3) {}

  Reply& status(std::string_view text);
  // `text` starts with its kind, such as "ERR".
  Reply& error(std::string_view text);
  Reply& error(const Error& error);
  Reply& integer(std::uint64_t value);
  Reply& signed_integer(std::int64_t value);
  Reply& bulk(std::string_view bytes);
  Reply& null();
  Reply& array(std::size_t size);
  // Keys and values follow in turn.
  Reply& map(std::size_t pairs);
  [[nodiscard]] bool has_maps() const { return resp3_; }

  // The reply to an add or lookup of many keys, or the replies to those of one each. `error` is why
  // keys failed.
  enum class Shape { kSingle, kArray };
  void answers(std::span<const Answer> keys, const std::optional<Error>& error, Shape shape);

 private:
  Reply& number(char marker, std::uint64_t value);
  void booleans(std::span<const Answer> keys);

  std::string& out_;
  const bool resp3_;
};

}  // namespace bloomgrid::router::resp
