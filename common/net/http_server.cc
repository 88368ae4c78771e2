#include "common/net/http_server.h"

#include <optional>

#include "common/net/connection_set.h"
#include "common/net/http_message.h"

namespace bloomgrid::net {
namespace {

class Connection {
 public:
  Connection(std::shared_ptr<Stream> stream, const HttpHandler& handler, ConnectionSet::Close close)
      : handler_(handler), close_(std::move(close)), stream_(std::move(stream)) {
    next_request();
  }

 private:
  void next_request() {
    parser_.emplace();
    advance();
  }

  void advance() {
    if (const auto failure = parse(*parser_, input_)) {
      return respond({.status = 400, .body = failure.message() + "\n"}, false);
    }
    if (!parser_->is_done()) {
      return read_more(*stream_, input_, [this](bool open) { open ? advance() : close_(); });
    }
    const auto& request = parser_->get();
    respond(handler_({std::string(request.method_string()), std::string(request.target())}),
            request.keep_alive());
  }

  void respond(HttpResponse response, bool keep_alive) {
    http::response<http::string_body> message;
    message.result(response.status);
    message.set(http::field::content_type, response.content_type);
    message.keep_alive(keep_alive);
    const std::size_t body_bytes = response.body.size();
    message.body() = std::move(response.body);
    output_ = serialize(message);
    if (parser_->get().method() == http::verb::head) output_.resize(output_.size() - body_bytes);
    stream_->write(output_, [this, keep_alive](bool written) {
      (written && keep_alive) ? next_request() : close_();
    });
  }

  const HttpHandler& handler_;
  ConnectionSet::Close close_;
  boost::beast::flat_buffer input_;
  std::optional<http::request_parser<http::string_body>> parser_;
  std::string output_;
  std::shared_ptr<Stream> stream_;
};

}  // namespace

std::unique_ptr<Server> serve_http(Scheduler& scheduler, HttpHandler handler) {
  return std::make_unique<ConnectionSet>(
      scheduler, [handler = std::move(handler)](std::shared_ptr<Stream> stream, const auto& close) {
        return std::make_shared<Connection>(std::move(stream), handler, close);
      });
}

}  // namespace bloomgrid::net
