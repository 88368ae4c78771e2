#pragma once

#include <boost/beast/core/buffers_range.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/serializer.hpp>
#include <boost/beast/http/string_body.hpp>
#include <string>
#include <string_view>

#include "common/net/stream.h"

// Beast's parser and serializer over our Stream. Heavy: include it from .cc files only.
namespace bloomgrid::net {

namespace http = boost::beast::http;

inline constexpr std::string_view kLastChunk = "0\r\n\r\n";

template <bool kIsRequest>
std::string serialize(http::message<kIsRequest, http::string_body>& message) {
  message.prepare_payload();
  http::serializer<kIsRequest, http::string_body> serializer(message);
  std::string bytes;
  boost::beast::error_code never;  // a string body cannot fail
  while (!serializer.is_done()) {
    serializer.next(never, [&](boost::beast::error_code&, const auto& buffers) {
      const std::size_t before = bytes.size();
      for (const auto buffer : boost::beast::buffers_range_ref(buffers)) {
        bytes.append(static_cast<const char*>(buffer.data()), buffer.size());
      }
      serializer.consume(bytes.size() - before);
    });
  }
  return bytes;
}

// Gives the parser what it can take of `input` in one step, and returns how much that was.
template <bool kIsRequest>
std::size_t parse_some(http::basic_parser<kIsRequest>& parser,
                       const boost::beast::flat_buffer& input, boost::beast::error_code& failure) {
  // Beast 1.81 fails an assertion if an empty chunked body is shown to it in parts.
  const std::string_view bytes(static_cast<const char*>(input.data().data()), input.size());
  if (parser.is_header_done() && parser.chunked() && bytes.size() < kLastChunk.size() &&
      bytes.starts_with("0\r\n")) {
    failure = http::error::need_more;
    return 0;
  }
  return parser.put(input.data(), failure);
}

// Gives the parser as much of `input` as it can take. Needing more is no error.
template <bool kIsRequest>
boost::beast::error_code parse(http::basic_parser<kIsRequest>& parser,
                               boost::beast::flat_buffer& input) {
  boost::beast::error_code failure;
  while (!failure && !parser.is_done() && input.size() > 0) {
    input.consume(parse_some(parser, input, failure));
  }
  return failure == http::error::need_more ? boost::beast::error_code() : failure;
}

// Appends to `input`. `done` gets false if the stream has ended.
inline void read_more(Stream& stream, boost::beast::flat_buffer& input,
                      std::function<void(bool)> done) {
  const auto space = input.prepare(std::size_t{16} << 10);
  stream.read_some({static_cast<char*>(space.data()), space.size()},
                   [&input, done = std::move(done)](std::size_t size) {
                     input.commit(size);
                     done(size > 0);
                   });
}

}  // namespace bloomgrid::net
