// What HTTP clients send. The first byte chooses a whole connection, a batch, or a body of lines.

#include "router/http/batch.h"
#include "router/http/lines.h"
#include "router/http/request.h"
#include "tests/fuzz/fake_wire.h"

namespace bloomgrid::test {
namespace {

namespace http = router::http;

// Answers once the body has come.
class Drain final : public net::HttpExchange {
 public:
  [[nodiscard]] bool wants_body() const override { return true; }
  void take_body(std::string_view bytes) override { body_ += bytes; }
  void end_body() override { response_ = {.body = body_}; }
  std::optional<net::HttpResponse> take_output() override { return std::exchange(response_, {}); }
  [[nodiscard]] std::size_t held_bytes() const override { return body_.size(); }

 private:
  std::string body_;
  std::optional<net::HttpResponse> response_;
};

net::HttpOutcome handle(const net::HttpRequest& request) {
  Tokens tokens;
  if (request.header("authorization")) tokens.add(Role::kRead, "token");
  const bool served = !request.fault && accepts([&] {
    http::parse_target(request.target);
    http::media_type(request);
    http::role_of(request, tokens);
  });
  if (served) return std::make_shared<Drain>();
  return net::HttpResponse{.status = 400};
}

void serve(Sender sender) {
  FakeLoop loop;
  const auto server = net::serve_http(loop, handle);
  server->accept(std::make_shared<FakeStream>(loop, sender));
  while (loop.run_next()) {
  }
}

// None if they are refused.
std::vector<Digest> digest_all_lines(Sender sender, bool raw) {
  http::LineBuffer buffer;
  std::vector<Digest> all;
  const auto take_block = [&] {
    if (!buffer.has_block()) return;
    const auto digests = http::digest_lines(buffer.take_block(), {.raw = raw}, {}).digests;
    all.insert(all.end(), digests.begin(), digests.end());
  };
  const bool accepted = accepts([&] {
    for (std::size_t at = 0; at < sender.bytes.size();
         at += std::min(sender.piece, sender.bytes.size())) {
      buffer.append(sender.bytes.substr(at, sender.piece));
      take_block();
    }
    buffer.finish();
    take_block();
  });
  return accepted ? all : std::vector<Digest>();
}

}  // namespace

void fuzz(std::string_view input) {
  const unsigned choice = take_byte(input) % 4;
  if (choice == 0) return serve(Sender::in_pieces(input));
  if (choice == 1) return void(accepts([&] { http::digest_batch(input, {}); }));
  const Sender sender = Sender::in_pieces(input);
  const bool raw = choice == 3;
  require(digest_all_lines(sender, raw) == digest_all_lines({.bytes = sender.bytes}, raw),
          "keys do not depend on how the bytes are split");
}

}  // namespace bloomgrid::test
