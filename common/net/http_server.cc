#include "common/net/http_server.h"

#include <fmt/core.h>

#include <boost/beast/http/status.hpp>

#include "common/net/buffer_permit.h"
#include "common/net/http_message.h"

namespace bloomgrid::net {
namespace {

using boost::beast::error_code;
using boost::beast::iequals;
using Text = boost::beast::string_view;
using Ending = HttpResponse::Ending;

constexpr std::size_t kHeadBytes = std::size_t{16} << 10;
constexpr std::size_t kBodyReadBytes = std::size_t{64} << 10;
// Closing on unread input resets the connection, and a client that is still sending would never
// see the response. So the rest of a refused body is thrown away, for this long.
constexpr auto kLinger = std::chrono::seconds(10);
constexpr std::string_view kBrowserRules =
    "Cache-Control: no-store\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'\r\n";

std::string head_of(const HttpResponse& response, bool keep_alive, bool chunked) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
  std::string head =
      fmt::format("HTTP/1.1 {} {}\r\n{}{}Connection: {}\r\n", response.status, reason,
                  kBrowserRules, response.headers, keep_alive ? "keep-alive" : "close");
  if (response.status == 204) return head + "\r\n";
  head += fmt::format("Content-Type: {}\r\n", response.content_type);
  if (response.ending == Ending::kWhole) {
    head += fmt::format("Content-Length: {}\r\n", response.body.size());
  }
  return head + (chunked ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
}

// Keeps a request's head, and points at each piece of its body.
class Parser final : public http::basic_parser<true> {
 public:
  Parser() {
    header_limit(kHeadBytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  HttpRequest request;
  bool knows_chunks = true;  // HTTP/1.0 does not
  std::string_view piece;

 private:
  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version,
                       error_code& /*failure*/) override {
    request.method = method;
    request.target = target;
    knows_chunks = version >= 11;
  }
  void on_field_impl(http::field /*field*/, Text name, Text value,
                     error_code& /*failure*/) override {
    if (is_header_done()) return;  // a trailer
    std::string lower(name);
    for (char& c : lower) c = static_cast<char>(std::tolower(c));
    const auto [entry, first] = request.headers.try_emplace(std::move(lower), value);
    if (!first) entry->second.append(", ").append(value);
  }
  // Later releases of Beast send trailers here, and only there is this an override.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static)
  [[maybe_unused]] void on_trailer_field_impl(http::field /*field*/, Text /*name*/, Text /*value*/,
                                              error_code& /*failure*/) {}
  void on_header_impl(error_code& failure) override {
    // Beast would take a body in any other coding for the next request.
    const auto coding = request.header("transfer-encoding");
    if (coding && !iequals(*coding, "chunked")) failure = http::error::bad_transfer_encoding;
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/,
                         error_code& /*failure*/) override {}
  std::size_t on_body_impl(Text body, error_code& /*failure*/) override {
    piece = body;
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text body, error_code& failure) override {
    return on_body_impl(body, failure);
  }
  void on_response_impl(int /*status*/, Text /*reason*/, int /*version*/,
                        error_code& /*failure*/) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/,
                            error_code& /*failure*/) override {}
  void on_finish_impl(error_code& /*failure*/) override {}
};

// Serves one request at a time, reading its body and writing its response side by side.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Scheduler& scheduler, std::shared_ptr<Stream> stream, const HttpHandler& handler,
             ConnectionSet::Close close)
      : scheduler_(scheduler),
        handler_(handler),
        close_(std::move(close)),
        stream_(std::move(stream)) {}

  ~Connection() {
    if (linger_) scheduler_.cancel(*linger_);
  }

  void pump() {
    if (std::exchange(pumping_, true)) return;
    while (!closed_ && (take_input() || give_output() || end_turn())) {
    }
    pumping_ = false;
    stream_->hold(input_.size() + turn_->head_bytes + output_.size() +
                  (turn_->exchange ? turn_->exchange->held_bytes() : 0));
  }

 private:
  // One request and its response.
  struct Turn {
    Parser parser;
    std::size_t head_bytes = 0;
    std::shared_ptr<HttpExchange> exchange;
    std::optional<HttpResponse> response;  // given at once, and not yet written
    bool begun = false;                    // the response's head is out
    bool chunked = false;
    bool answered = false;
    bool keep_alive = false;
  };

  // Each of the three steps returns false if it must wait.
  bool take_input() {
    Parser& parser = turn_->parser;
    if (reading_ || parser.is_done() || parser.request.fault) return false;
    if (turn_->exchange && !turn_->exchange->wants_body()) return false;
    const bool in_body = parser.is_header_done();
    if (input_.size() == 0) return read(in_body);

    error_code failure;
    const std::size_t used = parse_some(parser, input_, failure);
    const std::string_view piece = std::exchange(parser.piece, {});
    if (turn_->exchange && !piece.empty()) turn_->exchange->take_body(piece);
    input_.consume(used);
    if (!in_body) turn_->head_bytes += used;
    const bool starved = failure == http::error::need_more;
    const std::size_t framing = (in_body ? 0 : turn_->head_bytes) + (starved ? input_.size() : 0);
    if (framing > kHeadBytes || failure == http::error::header_limit) {
      return refuse({431, fmt::format("a request's head may have at most {} bytes", kHeadBytes)});
    }
    if (starved) return read(in_body);
    if (failure) return refuse({400, "this is not valid HTTP: " + failure.message()});
    if (!in_body) dispatch();
    if (parser.is_done() && turn_->exchange) turn_->exchange->end_body();
    return true;
  }

  bool read(bool in_body) {
    const auto space = input_.prepare(
        in_body ? kBodyReadBytes
                : std::max(BufferPermit::kSmallBytes, input_.capacity() - input_.size()));
    reading_ = true;
    stream_->read_some({static_cast<char*>(space.data()), space.size()}, [this](std::size_t size) {
      reading_ = false;
      input_.commit(size);
      size > 0 ? pump() : close();
    });
    return false;
  }

  void dispatch() {
    Parser& parser = turn_->parser;
    if (const auto length = parser.content_length()) parser.request.body_bytes = *length;
    HttpOutcome outcome = handler_(parser.request);
    if (auto* response = std::get_if<HttpResponse>(&outcome)) {
      turn_->response = std::move(*response);
      return;
    }
    turn_->exchange = std::get<1>(std::move(outcome));
    turn_->exchange->wake = guarded(&Connection::pump);
    if (parser.knows_chunks && !parser.is_done() &&
        iequals(parser.request.header("expect").value_or(""), "100-continue")) {
      output_ = "HTTP/1.1 100 Continue\r\n\r\n";
      write();
    }
  }

  bool refuse(HttpRequest::Fault fault) {
    turn_->parser.request.fault = std::move(fault);
    turn_->exchange = nullptr;
    turn_->answered = turn_->begun;
    if (!turn_->begun) turn_->response = std::get<HttpResponse>(handler_(turn_->parser.request));
    return true;
  }

  bool give_output() {
    if (!output_.empty()) return false;
    const std::optional<HttpResponse> part = turn_->exchange
                                                 ? turn_->exchange->take_output()
                                                 : std::exchange(turn_->response, std::nullopt);
    if (!part) return false;
    if (!std::exchange(turn_->begun, true)) add_head(*part);
    if (turn_->parser.request.method != "HEAD") add_body(*part);
    if (part->ending != Ending::kMore) {
      turn_->answered = true;
      turn_->exchange = nullptr;
      turn_->keep_alive &= part->ending == Ending::kWhole;
    }
    if (!output_.empty()) write();
    return true;
  }

  void add_head(const HttpResponse& response) {
    const Parser& parser = turn_->parser;
    const bool whole = response.ending == Ending::kWhole;
    turn_->chunked = !whole && parser.knows_chunks;
    turn_->keep_alive = !parser.request.fault && parser.keep_alive() &&
                        (whole ? parser.is_done() : parser.knows_chunks);
    output_ = head_of(response, turn_->keep_alive, turn_->chunked);
  }

  void add_body(const HttpResponse& part) {
    if (!turn_->chunked) return void(output_ += part.body);
    if (!part.body.empty()) output_ += fmt::format("{:x}\r\n{}\r\n", part.body.size(), part.body);
    if (part.ending == Ending::kWhole) output_ += kLastChunk;
  }

  void write() {
    stream_->write(output_, [this](bool written) {
      std::string().swap(output_);
      written ? pump() : close();
    });
  }

  bool end_turn() {
    if (!turn_->answered || !output_.empty()) return false;
    const Parser& parser = turn_->parser;
    if (parser.is_done() && turn_->keep_alive && !parser.request.fault) {
      turn_ = std::make_unique<Turn>();
      if (!permit_.allows(input_.capacity())) input_.shrink_to_fit();
      return true;
    }
    if (parser.is_done() || parser.request.fault) {
      close();
    } else if (!linger_) {
      turn_->keep_alive = false;
      linger_ = scheduler_.after(kLinger, guarded(&Connection::close));
    }
    return false;
  }

  void close() {
    if (!std::exchange(closed_, true)) close_();
  }

  // Does nothing once the connection is gone.
  Scheduler::Task guarded(void (Connection::*method)()) {
    return [weak = weak_from_this(), method] {
      if (const auto self = weak.lock()) (*self.*method)();
    };
  }

  Scheduler& scheduler_;
  const HttpHandler& handler_;
  const ConnectionSet::Close close_;
  boost::beast::flat_buffer input_;
  BufferPermit permit_;
  std::unique_ptr<Turn> turn_ = std::make_unique<Turn>();
  std::string output_;  // being written, unless it is empty
  std::optional<Scheduler::TimerId> linger_;
  bool pumping_ = false;
  bool reading_ = false;
  bool closed_ = false;
  std::shared_ptr<Stream> stream_;
};

}  // namespace

std::string closing_bytes(const HttpResponse& response) {
  return head_of(response, false, false) + response.body;
}

std::unique_ptr<Server> serve_http(Scheduler& scheduler, HttpHandler handler,
                                   ConnectionSet::Refusal refusal) {
  auto make = [&scheduler, handler = std::move(handler)](std::shared_ptr<Stream> stream,
                                                         const auto& close) {
    auto connection = std::make_shared<Connection>(scheduler, std::move(stream), handler, close);
    connection->pump();
    return connection;
  };
  return std::make_unique<ConnectionSet>(scheduler, std::move(make), refusal);
}

}  // namespace bloomgrid::net
