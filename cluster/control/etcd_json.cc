#include "cluster/control/etcd_json.h"

#include <kj/encoding.h>

#include <boost/json/parse.hpp>
#include <charconv>

namespace bloomgrid::cluster::etcd {
namespace {

constexpr std::string_view kRoot = "/bloomgrid/";

[[noreturn]] void malformed(std::string_view part) {
  throw Error(ErrorCode::kUnavailable, "its reply has a malformed " + std::string(part));
}

std::string_view text(const json::value& message, std::string_view name) {
  const json::value& value = field(message, name);
  if (value.is_null()) return {};
  if (!value.is_string()) malformed(name);
  return value.get_string();
}

std::string bytes(const json::value& message, std::string_view name) {
  const std::string_view encoded = text(message, name);
  const auto decoded = kj::decodeBase64({encoded.data(), encoded.size()});
  if (decoded.hadErrors) malformed(name);
  return {decoded.begin(), decoded.end()};
}

}  // namespace

std::string encode_key(std::string_view key) {
  return encode_bytes(std::string(kRoot).append(key));
}

std::string encode_bytes(std::string_view bytes) {
  return kj::encodeBase64(kj::arrayPtr(bytes.data(), bytes.size()).asBytes()).cStr();
}

json::object key_range(std::string_view prefix) {
  std::string end = std::string(kRoot).append(prefix);
  end.erase(end.find_last_not_of('\xff') + 1);
  ++end.back();
  return {{"key", encode_key(prefix)}, {"range_end", encode_bytes(end)}};
}

json::value parse(std::string_view text) {
  boost::system::error_code failure;
  json::value value = json::parse(text, failure);
  if (failure) throw Error(ErrorCode::kUnavailable, "its reply is not JSON");
  return value;
}

const json::value& field(const json::value& message, std::string_view name) {
  static const json::value kLeftOut;
  const json::value* found = message.is_object() ? message.get_object().if_contains(name) : nullptr;
  return found == nullptr ? kLeftOut : *found;
}

bool flag(const json::value& message, std::string_view name) {
  const json::value& value = field(message, name);
  if (!value.is_null() && !value.is_bool()) malformed(name);
  return value.is_bool() && value.get_bool();
}

std::int64_t number(const json::value& message, std::string_view name) {
  const std::string_view digits = text(message, name);
  std::int64_t value = 0;
  const auto [end, failure] = std::from_chars(digits.begin(), digits.end(), value);
  if (!digits.empty() && (failure != std::errc() || end != digits.end())) malformed(name);
  return value;
}

const json::array& items(const json::value& message, std::string_view name) {
  static const json::array kNone;
  const json::value& value = field(message, name);
  if (!value.is_null() && !value.is_array()) malformed(name);
  return value.is_array() ? value.get_array() : kNone;
}

Revision header_revision(const json::value& reply) {
  return number(field(reply, "header"), "revision");
}

Entry read_entry(const json::value& key_value) {
  const std::string key = bytes(key_value, "key");
  if (!key.starts_with(kRoot)) malformed("key");
  return {key.substr(kRoot.size()), bytes(key_value, "value"),
          static_cast<Revision>(number(key_value, "mod_revision"))};
}

}  // namespace bloomgrid::cluster::etcd
