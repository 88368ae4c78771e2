#include <fmt/core.h>

#include <array>

#include "client/credentials.h"
#include "common/base/units.h"
#include "common/json/json.h"
#include "common/net/http_message.h"
#include "tools/bench/connections.h"
#include "tools/bench/door.h"

namespace bloomgrid::bench {
namespace {

// One connection's responses, however their bytes are cut.
class Responses {
 public:
  Responses() { expect_next(); }

  // Calls `visit(body)` for each that `bytes` completes, and throws unless it is a success.
  template <typename Visit>
  void feed(std::string_view bytes, Visit visit) {
    input_.commit(
        bytes.copy(static_cast<char*>(input_.prepare(bytes.size()).data()), bytes.size()));
    for (;; expect_next()) {
      if (const auto failure = net::parse(*parser_, input_)) {
        throw Error(ErrorCode::kDamaged, "the server does not speak HTTP: " + failure.message());
      }
      if (!parser_->is_done()) return;
      const auto& response = parser_->get();
      if (response.result_int() / 100 != 2) {
        throw Error(ErrorCode::kInvalid,
                    fmt::format("the server answered {}: {}", response.result_int(),
                                quote(response.body().substr(0, kShownBytes))));
      }
      visit(response.body());
    }
  }

 private:
  static constexpr std::size_t kShownBytes = 300;

  void expect_next() {
    parser_ = std::make_unique<net::http::response_parser<net::http::string_body>>();
    parser_->body_limit(std::uint64_t{16} << 20);
  }

  boost::beast::flat_buffer input_;
  std::unique_ptr<net::http::response_parser<net::http::string_body>> parser_;
};

// Reads {"answers":["maybe","no"]}. The third byte after a word's opening quote tells which it is.
void append_answers(std::string_view json, std::vector<std::uint8_t>& answers) {
  constexpr std::string_view kStart = R"({"answers":[)";
  static constexpr auto kSteps = [] {
    std::array<std::uint8_t, 256> steps{};
    for (const std::string_view word :
         {R"("no",)", R"("maybe",)", R"("new",)", R"("seen",)", R"("stored",)"}) {
      steps[word[3]] = static_cast<std::uint8_t>(word.size());
    }
    return steps;
  }();
  std::size_t at = kStart.size();
  std::uint8_t step = json.starts_with(kStart) ? 1 : 0;
  for (; step != 0 && at + 3 < json.size(); at += step) {
    const auto letter = static_cast<std::uint8_t>(json[at + 3]);
    step = kSteps[letter];
    answers.push_back(static_cast<std::uint8_t>(letter == 'y') | (letter == 'w'));
  }
  if (step == 0) throw Error(ErrorCode::kDamaged, "the server's reply is not a list of answers");
}

class HttpDoor final : public Door {
 public:
  HttpDoor(const std::string& address, const net::Credentials& credentials, const Traffic& traffic)
      : address_(address),
        credentials_(credentials),
        traffic_(traffic),
        connections_(address, credentials, traffic.connections, traffic.timeout),
        responses_(traffic.connections),
        writer_(traffic.key_bytes),
        placeholder_('"' + std::string(traffic.key_bytes, kKeyPadding) + "\",") {}

  void create(const std::string& name, const FilterSpec& spec) override {
    call("PUT", name, json_line(spec_json(spec)));
  }

  void drop(const std::string& name) override { call("DELETE", name, ""); }

  void use(const std::vector<std::string>& names) override { names_ = names; }

  void send(std::size_t connection, std::span<const Request> requests) override {
    std::string& out = connections_.outbox(connection);
    for (const Request& request : requests) {
      Form& form = forms_[static_cast<std::size_t>(request.operation)];
      if (request.count != form.key_count) form = form_of(request);
      const std::size_t start = out.size();
      out += form.text;
      const std::string& name = names_[request.filter];
      name.copy(&out[start + form.name], name.size());
      write_keys(request, writer_, &out[start + form.first_key], placeholder_.size());
    }
    connections_.flush(connection);
  }

  void receive(const Listener& listener, Clock::time_point deadline) override {
    const auto [connection, bytes] = connections_.receive(deadline);
    if (bytes.empty()) return;
    answers_.clear();
    responses_[connection].feed(bytes,
                                [this](std::string_view body) { append_answers(body, answers_); });
    listener({connection, answers_});
  }

 private:
  static constexpr std::string_view kFilters = "/v1/filters/";

  // A request with placeholders: each one sent is a copy with a name and digits written in.
  struct Form {
    std::string text;
    std::uint32_t key_count = 0;
    std::size_t name = 0;  // where it starts in the text
    std::size_t first_key = 0;
  };

  [[nodiscard]] std::string request_text(std::string_view method, std::string_view target,
                                         std::string_view body) const {
    const std::string& token = credentials_.token;
    return fmt::format("{} {}{} HTTP/1.1\r\nHost: {}\r\n{}Content-Length: {}\r\n\r\n{}", method,
                       kFilters, target, address_,
                       token.empty() ? "" : "Authorization: Bearer " + token + "\r\n", body.size(),
                       body);
  }

  [[nodiscard]] Form form_of(Request request) const {
    std::string body = R"({"keys":[)";
    for (std::uint32_t i = 0; i < request.count; ++i) body += placeholder_;
    body.back() = ']';
    const char* action = request.operation == Operation::kAdd ? "/add" : "/check";
    const std::string text = request_text("POST", names_.front() + action, body + '}');
    return {.text = text,
            .key_count = request.count,
            .name = text.find(kFilters) + kFilters.size(),
            .first_key = text.find(kKeyPadding, text.size() - body.size())};
  }

  // On a connection of its own, since the others may have requests in flight.
  void call(std::string_view method, std::string_view name, std::string_view body) {
    Connections own(address_, credentials_, 1, traffic_.timeout);
    own.outbox(0) = request_text(method, name, body);
    own.flush(0);
    Responses responses;
    for (bool answered = false; !answered;) {
      responses.feed(own.receive().bytes, [&](std::string_view) { answered = true; });
    }
  }

  std::string address_;
  net::Credentials credentials_;
  Traffic traffic_;
  Connections connections_;
  std::vector<Responses> responses_;  // by connection
  KeyWriter writer_;
  std::string placeholder_;
  std::vector<std::string> names_;
  std::array<Form, 2> forms_;  // by operation
  std::vector<std::uint8_t> answers_;
};

}  // namespace

std::unique_ptr<Door> open_http_door(const std::string& address, const ClientOptions& client,
                                     const Traffic& traffic) {
  return std::make_unique<HttpDoor>(address, client::credentials_of(client), traffic);
}

}  // namespace bloomgrid::bench
