#include <fmt/core.h>

#include "client/credentials.h"
#include "tools/bench/connections.h"
#include "tools/bench/door.h"
#include "tools/bench/resp_scanner.h"

namespace bloomgrid::bench {
namespace {

std::string bulk(std::string_view text) { return fmt::format("${}\r\n{}\r\n", text.size(), text); }

// A command with placeholders: a request is a copy with a name and digits written in.
class CommandForm {
 public:
  CommandForm(std::string_view for_one, std::string_view for_many, std::size_t key_bytes)
      : for_one_(for_one),
        for_many_(for_many),
        placeholder_(bulk(std::string(key_bytes, kKeyPadding))) {}

  void append(std::string_view filter, Request request, KeyWriter& writer, std::string& out) {
    if (request.count != key_count_) reshape(filter, request.count);
    const std::size_t start = out.size();
    out += text_;
    filter.copy(&out[start + name_], filter.size());
    write_keys(request, writer, &out[start + first_key_], placeholder_.size());
  }

 private:
  void reshape(std::string_view filter, std::uint32_t key_count) {
    key_count_ = key_count;
    text_ = fmt::format("*{}\r\n{}{}", key_count + 2, bulk(key_count == 1 ? for_one_ : for_many_),
                        bulk(filter));
    name_ = text_.rfind(filter);
    first_key_ = text_.size() + placeholder_.find(kKeyPadding);
    for (std::uint32_t i = 0; i < key_count; ++i) text_ += placeholder_;
  }

  std::string_view for_one_;
  std::string_view for_many_;
  std::string placeholder_;
  std::uint32_t key_count_ = 0;
  std::string text_;
  std::size_t name_ = 0;  // where it starts in the text
  std::size_t first_key_ = 0;
};

class RespDoor final : public Door {
 public:
  RespDoor(const std::string& address, const net::Credentials& credentials, const Traffic& traffic)
      : connections_(address, credentials, traffic.connections, traffic.timeout),
        scanners_(traffic.connections),
        writer_(traffic.key_bytes),
        add_("BF.ADD", "BF.MADD", traffic.key_bytes),
        lookup_("BF.EXISTS", "BF.MEXISTS", traffic.key_bytes) {
    if (credentials.token.empty()) return;
    for (std::size_t connection = 0; connection < scanners_.size(); ++connection) {
      call({"AUTH", credentials.token}, connection);
    }
  }

  void create(const std::string& name, const FilterSpec& spec) override {
    call({"BF.RESERVE", name, fmt::format("{}", spec.error_rate), std::to_string(spec.capacity)});
  }

  void drop(const std::string& name) override {
    // An add that came after the DEL would make the filter anew.
    if (std::exchange(has_sent_, false)) abandon_requests();
    call({"DEL", name});
  }

  void use(const std::vector<std::string>& names) override { names_ = names; }

  void send(std::size_t connection, std::span<const Request> requests) override {
    has_sent_ = true;
    for (const Request& request : requests) {
      CommandForm& form = request.operation == Operation::kAdd ? add_ : lookup_;
      form.append(names_[request.filter], request, writer_, connections_.outbox(connection));
    }
    connections_.flush(connection);
  }

  void receive(const Listener& listener, Clock::time_point deadline) override {
    listener(next_arrival(deadline));
  }

 private:
  Arrival next_arrival(Clock::time_point deadline) {
    const auto [connection, bytes] = connections_.receive(deadline);
    scanners_[connection].scan(bytes, answers_);
    return {connection, answers_};
  }

  void post(std::size_t connection, std::initializer_list<std::string_view> words) {
    std::string& out = connections_.outbox(connection);
    out += fmt::format("*{}\r\n", words.size());
    for (const std::string_view word : words) out += bulk(word);
    connections_.flush(connection);
  }

  // Waits for the reply. Nothing else may be in flight.
  void call(std::initializer_list<std::string_view> words, std::size_t connection = 0) {
    post(connection, words);
    while (next_arrival(kNever).answers.empty()) {
    }
  }

  // Waits until the server is done with all that was sent, and ignores what it says.
  void abandon_requests() {
    constexpr std::string_view kPong = "+PONG\r\n";
    std::vector<std::string> tails(scanners_.size());
    for (std::size_t connection = 0; connection < tails.size(); ++connection) {
      post(connection, {"PING"});
      scanners_[connection] = {};
    }
    for (std::size_t busy = tails.size(); busy > 0;) {
      const auto [connection, bytes] = connections_.receive();
      std::string& tail = tails[connection];
      tail += bytes;
      if (tail.size() > kPong.size()) tail.erase(0, tail.size() - kPong.size());
      if (tail == kPong) --busy;
    }
  }

  Connections connections_;
  std::vector<RespScanner> scanners_;  // by connection
  KeyWriter writer_;
  CommandForm add_;
  CommandForm lookup_;
  std::vector<std::string> names_;
  bool has_sent_ = false;
  std::vector<std::uint8_t> answers_;
};

}  // namespace

std::unique_ptr<Door> open_resp_door(const std::string& address, const ClientOptions& client,
                                     const Traffic& traffic) {
  return std::make_unique<RespDoor>(address, client::credentials_of(client), traffic);
}

}  // namespace bloomgrid::bench
