#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/scheduler.h"
#include "common/net/stream.h"
#include "common/net/tls.h"

struct ssl_st;

namespace bloomgrid::net {

// Makes `ssl` a client that takes only a certificate for `host`. False for an unfit name.
[[nodiscard]] bool expect_server(ssl_st* ssl, const std::string& host);
// After a call on `ssl` has failed for good.
std::string explain_failure(const ssl_st* ssl);

// TLS over another stream. Beside OpenSSL's one record each way, it keeps at most 64 KiB of input
// and about as much output, and a few KiB when idle.
class TlsStream final : public Stream, public std::enable_shared_from_this<TlsStream> {
 public:
  TlsStream(Scheduler& scheduler, const Tls& tls, std::shared_ptr<Stream> wire);
  ~TlsStream() override;

  // One of these comes first. Neither has a time limit. The certificate must name `host`.
  void shake_hands_with_server(const std::string& host, Callback<Ok> done);
  // A client that speaks plaintext is sent `rebuff(its first bytes)`.
  void shake_hands_with_client(std::string (*rebuff)(std::string_view), Callback<Ok> done);

  void read_some(std::span<char> buffer, std::function<void(std::size_t)> done) override;
  void write(std::span<const char> bytes, std::function<void(bool)> done) override;
  void hold(std::size_t bytes) override;
  void set_working(bool working) override { wire_->set_working(working); }

  // Why TLS broke off, if it did. A server's refusal of our certificate comes after the handshake.
  [[nodiscard]] const std::optional<std::string>& failure() const { return failure_; }

 private:
  struct Pipe;

  void shake_hands();
  void decrypt();
  void encrypt();
  void receive(void (TlsStream::*next)());
  void send(std::function<void(bool)> next);
  // After an OpenSSL call that did not succeed: whether more input is all that it needs.
  bool wants_input(int status);

  Scheduler& scheduler_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string (*rebuff_)(std::string_view) = nullptr;  // until the first bytes have come
  Callback<Ok> shaken_;
  std::optional<std::string> failure_;

  std::vector<char> input_;
  std::size_t last_received_ = 0;
  std::span<const char> unread_;  // of input_
  bool input_ended_ = false;
  std::span<char> read_into_;
  std::function<void(std::size_t)> read_done_;

  std::span<const char> unwritten_;
  std::function<void(bool)> write_done_;
  std::string queued_;
  std::string sending_;
  std::shared_ptr<Stream> wire_;
};

}  // namespace bloomgrid::net
