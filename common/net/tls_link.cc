#include "common/net/tls_link.h"

#include <fmt/core.h>

#include <unordered_map>

#include "common/net/rpc_server.h"
#include "common/net/tcp.h"
#include "common/net/tls_stream.h"

namespace bloomgrid::net {
namespace {

constexpr auto kClientPatience = std::chrono::seconds(3);
constexpr auto kServerPatience = std::chrono::seconds(10);

std::string rebuff(std::string_view first_bytes) {
  // A Cap'n Proto message starts with its number of segments, less one.
  if (first_bytes.starts_with('\0')) return rpc_abort(kOnlyTls);
  if (first_bytes.find(" HTTP/1.") == std::string_view::npos) {
    return "-ERR this port takes only TLS\r\n";
  }
  const std::string_view body = "this port takes only TLS: use https://\n";
  return fmt::format(
      "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
      "Connection: close\r\n\r\n{}",
      body.size(), body);
}

class TlsServer final : public Server {
 public:
  TlsServer(Scheduler& scheduler, Tls tls, std::unique_ptr<Server> server)
      : scheduler_(scheduler), tls_(std::move(tls)), server_(std::move(server)) {}

  ~TlsServer() override {
    for (const auto& [stream, handshake] : handshakes_) scheduler_.cancel(handshake.timer);
  }

  void accept(std::shared_ptr<Stream> wire) override {
    const auto stream = std::make_shared<TlsStream>(scheduler_, tls_, std::move(wire));
    const TlsStream* key = stream.get();
    handshakes_[key] = {stream,
                        scheduler_.after(kServerPatience, [this, key] { handshakes_.erase(key); })};
    stream->shake_hands_with_client(rebuff, [this, key](const Status& status) {
      Handshake ended = std::move(handshakes_.extract(key).mapped());
      scheduler_.cancel(ended.timer);
      if (status.ok()) server_->accept(std::move(ended.stream));
    });
  }

  // Words would cost a handshake. This is the fatal alert "internal error", the nearest that TLS
  // has.
  [[nodiscard]] std::string refusal(const Error& /*why*/) const override {
    return {21, 3, 3, 0, 2, 2, 80};
  }

 private:
  struct Handshake {
    std::shared_ptr<TlsStream> stream;
    Scheduler::TimerId timer;
  };

  Scheduler& scheduler_;
  const Tls tls_;
  const std::unique_ptr<Server> server_;
  std::unordered_map<const TlsStream*, Handshake> handshakes_;
};

// Its timer owns it, so that it goes with a loop that stops.
struct ClientHandshake {
  void finish(const Status& status) {
    std::shared_ptr<Stream> ended = std::move(stream);
    if (status.ok()) return done(std::move(ended));
    done(Error(ErrorCode::kUnreachable, fmt::format("cannot connect to {} over TLS: {}",
                                                    address.text(), status.error().what())));
  }

  Address address;
  Callback<std::shared_ptr<Stream>> done;
  std::shared_ptr<TlsStream> stream;
};

void shake_hands(Loop& loop, const std::shared_ptr<ClientHandshake>& handshake) {
  const Scheduler::TimerId timer = loop.after(kClientPatience, [handshake] {
    handshake->finish(
        Error(ErrorCode::kUnreachable, "it does not answer the handshake; it may not speak TLS"));
  });
  handshake->stream->shake_hands_with_server(
      handshake->address.host, [&loop, timer, weak = std::weak_ptr(handshake)](const Status& it) {
        const auto alive = weak.lock();
        loop.cancel(timer);
        alive->finish(it);
      });
}

}  // namespace

void connect(Loop& loop, const Address& address, const Tls& tls,
             Callback<std::shared_ptr<Stream>> done) {
  if (!tls) return connect(loop, address, std::move(done));
  connect(loop, address,
          [&loop, address, tls, done = std::move(done)](Result<std::shared_ptr<Stream>> wire) {
            if (!wire.ok()) return done(wire.error());
            auto stream = std::make_shared<TlsStream>(loop, tls, std::move(*wire));
            shake_hands(loop, std::make_shared<ClientHandshake>(
                                  ClientHandshake{address, done, std::move(stream)}));
          });
}

std::unique_ptr<Server> behind_tls(Scheduler& scheduler, const Tls& tls,
                                   std::unique_ptr<Server> server) {
  if (!tls) return server;
  return std::make_unique<TlsServer>(scheduler, tls, std::move(server));
}

}  // namespace bloomgrid::net
