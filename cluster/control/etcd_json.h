#pragma once

#include <boost/json/value.hpp>
#include <cstdint>
#include <string>
#include <string_view>

#include "cluster/control/store.h"

// How etcd's JSON gateway spells things: bytes in base64, 64-bit numbers in strings, and a field
// left out when it has its default value. Readers throw kUnavailable for anything else.
namespace bloomgrid::cluster::etcd {

namespace json = boost::json;

// A store's key, as etcd has it.
std::string encode_key(std::string_view key);
std::string encode_bytes(std::string_view bytes);
// The `key` and `range_end` of all the store's keys that begin with `prefix`.
json::object key_range(std::string_view prefix);

json::value parse(std::string_view text);
// Null if it is left out.
const json::value& field(const json::value& message, std::string_view name);
bool flag(const json::value& message, std::string_view name);
std::int64_t number(const json::value& message, std::string_view name);
const json::array& items(const json::value& message, std::string_view name);
// The revision that etcd had when it replied.
Revision header_revision(const json::value& reply);
Entry read_entry(const json::value& key_value);

}  // namespace bloomgrid::cluster::etcd
