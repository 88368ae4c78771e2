#include "router/http/batch.h"

#include <bloomgrid/key.h>
#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <boost/algorithm/hex.hpp>
#include <boost/json/basic_parser_impl.hpp>

#include "common/base/units.h"

namespace bloomgrid::router::http {
namespace {

using boost::system::error_code;
using Text = boost::json::string_view;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::kInvalid, cause); }

[[noreturn]] void refuse_shape() {
  refuse(R"(a batch is {"keys": [...]} or {"keys_hex": [...]}, with no other field)");
}

// Hashes each key as Boost.JSON's parser meets it.
class Handler {
 public:
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  explicit Handler(const Hashing& hashing) : hashing_(hashing) {}

  std::vector<Digest> digests;

  bool on_object_begin(error_code& /*failure*/) { return move(Place::kStart, Place::kObject); }
  bool on_key(Text last_part, std::size_t /*size*/, error_code& /*failure*/) {
    const std::string field = std::exchange(parts_, {}).append(last_part);
    hex_ = field == "keys_hex";
    if (!hex_ && field != "keys") refuse_shape();
    return move(Place::kObject, Place::kField);
  }
  bool on_array_begin(error_code& /*failure*/) { return move(Place::kField, Place::kKeys); }
  bool on_array_end(std::size_t /*size*/, error_code& /*failure*/) {
    return move(Place::kKeys, Place::kEnd);
  }
  bool on_object_end(std::size_t /*size*/, error_code& /*failure*/) {
    return move(Place::kEnd, Place::kEnd);
  }

  bool on_string(Text last_part, std::size_t /*size*/, error_code& /*failure*/) {
    const std::string_view text =
        parts_.empty() ? std::string_view(last_part) : std::string_view(parts_.append(last_part));
    hex_ ? add(from_hex(text)) : add(text);
    parts_.clear();
    return true;
  }
  bool on_int64(std::int64_t number, Text /*text*/, error_code& /*failure*/) {
    return add_number(number);
  }
  bool on_uint64(std::uint64_t number, Text /*text*/, error_code& /*failure*/) {
    return add_number(number);
  }
  bool on_double(double /*number*/, Text /*text*/, error_code& /*failure*/) {
    refuse_value("has a fraction or an exponent, or more than 64 bits: send it as a string");
  }
  bool on_bool(bool /*value*/, error_code& /*failure*/) { refuse_value(); }
  bool on_null(error_code& /*failure*/) { refuse_value(); }

  bool on_string_part(Text part, std::size_t /*size*/, error_code& /*failure*/) {
    parts_.append(part);
    return true;
  }
  bool on_key_part(Text part, std::size_t size, error_code& failure) {
    return on_string_part(part, size, failure);
  }
  static bool on_document_begin(error_code& /*failure*/) { return true; }
  static bool on_document_end(error_code& /*failure*/) { return true; }
  static bool on_number_part(Text /*part*/, error_code& /*failure*/) { return true; }
  static bool on_comment_part(Text /*part*/, error_code& /*failure*/) { return true; }
  static bool on_comment(Text /*part*/, error_code& /*failure*/) { return true; }

 private:
  enum class Place { kStart, kObject, kField, kKeys, kEnd };

  bool move(Place from, Place to) {
    if (place_ != from) refuse_value();
    place_ = to;
    return true;
  }

  bool add_number(const Key& key) {
    if (hex_) refuse_value("is not a string");
    add(key.bytes());
    return true;
  }

  void add(std::string_view key) {
    if (place_ != Place::kKeys || key.size() > limits::kKeyBytes) {
      refuse_value("is longer than " + format_bytes(limits::kKeyBytes));
    }
    if (digests.size() == limits::kKeysPerCall) {
      refuse("a batch may have at most " + format_count(limits::kKeysPerCall) + " keys");
    }
    digests.push_back(hash_key(key, hashing_));
  }

  [[noreturn]] void refuse_value(std::string_view fault = "is not a string or an integer") const {
    if (place_ != Place::kKeys) refuse_shape();
    refuse(fmt::format("the key at index {} {}", digests.size(), fault));
  }

  const Hashing& hashing_;
  Place place_ = Place::kStart;
  bool hex_ = false;
  std::string parts_;  // of a string with escapes
};

}  // namespace

std::vector<Digest> digest_batch(std::string_view json, const Hashing& hashing) {
  boost::json::basic_parser<Handler> parser(boost::json::parse_options(), hashing);
  error_code failure;
  const std::size_t used = parser.write_some(false, json.data(), json.size(), failure);
  if (!failure && used != json.size()) failure = boost::json::error::extra_data;
  if (failure) refuse(fmt::format("the body is not JSON: {} at byte {}", failure.message(), used));
  return std::move(parser.handler().digests);
}

std::string from_hex(std::string_view digits) try {
  std::string bytes;
  boost::algorithm::unhex(digits.begin(), digits.end(), std::back_inserter(bytes));
  return bytes;
} catch (const boost::algorithm::hex_decode_error&) {
  refuse("a _hex field must hold pairs of hexadecimal digits");
}

}  // namespace bloomgrid::router::http
