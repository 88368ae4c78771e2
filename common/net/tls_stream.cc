#include "common/net/tls_stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cstring>

namespace bloomgrid::net {
namespace {

constexpr std::size_t kLeastInputBytes = std::size_t{2} << 10;
// Four whole records for each system call.
constexpr std::size_t kBatchBytes = std::size_t{64} << 10;
// A peer can make OpenSSL write, by sending what it must answer, and then not read.
constexpr std::size_t kMostQueuedBytes = 2 * kBatchBytes;

// A record starts with its type.
bool starts_like_tls(std::span<const char> bytes) {
  return bytes.empty() || bytes[0] == SSL3_RT_HANDSHAKE;
}

}  // namespace

bool expect_server(ssl_st* ssl, const std::string& host) {
  SSL_set_connect_state(ssl);
  X509_VERIFY_PARAM* expected = SSL_get0_param(ssl);
  X509_VERIFY_PARAM_set_hostflags(
      expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  return X509_VERIFY_PARAM_set1_ip_asc(expected, host.c_str()) == 1 ||
         (X509_VERIFY_PARAM_set1_host(expected, host.data(), host.size()) == 1 &&
          SSL_set_tlsext_host_name(ssl, host.c_str()) == 1);
}

std::string explain_failure(const ssl_st* ssl) {
  const int reason = ERR_GET_REASON(ERR_peek_error());
  const std::string cause = take_tls_error();
  if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
    return std::string("its certificate is refused: ") + X509_verify_cert_error_string(verdict);
  }
  if (reason == SSL_R_TLSV1_ALERT_INTERNAL_ERROR) return "it may be full: " + cause;
  return reason == SSL_R_WRONG_VERSION_NUMBER ? "it does not speak TLS" : cause;
}

// OpenSSL's view of the wire: it reads from unread_ and writes to queued_, and never waits.
struct TlsStream::Pipe {
  static TlsStream& owner(BIO* bio) { return *static_cast<TlsStream*>(BIO_get_data(bio)); }

  static int read(BIO* bio, char* out, std::size_t most, std::size_t* size) {
    std::span<const char>& unread = owner(bio).unread_;
    BIO_clear_retry_flags(bio);
    *size = std::min(most, unread.size());
    if (*size == 0) {
      BIO_set_retry_read(bio);
      return 0;
    }
    std::memcpy(out, unread.data(), *size);
    unread = unread.subspan(*size);
    return 1;
  }

  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* written) {
    std::string& queued = owner(bio).queued_;
    BIO_clear_retry_flags(bio);
    if (queued.size() > kMostQueuedBytes) return 0;
    queued.append(bytes, *written = size);
    return 1;
  }

  static BIO* open(TlsStream& stream) {
    static BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "bloomgrid");
      BIO_meth_set_read_ex(made, read);
      BIO_meth_set_write_ex(made, write);
      BIO_meth_set_ctrl(made, [](BIO*, int command, long, void*) -> long {
        return command == BIO_CTRL_FLUSH ? 1 : 0;
      });
      return made;
    }();
    BIO* bio = BIO_new(method);
    if (bio == nullptr) throw std::bad_alloc();
    BIO_set_data(bio, &stream);
    BIO_set_init(bio, 1);
    return bio;
  }
};

TlsStream::TlsStream(Scheduler& scheduler, const Tls& tls, std::shared_ptr<Stream> wire)
    : scheduler_(scheduler), ssl_(SSL_new(tls.get()), SSL_free), wire_(std::move(wire)) {
  if (!ssl_) throw std::bad_alloc();
  BIO* bio = Pipe::open(*this);
  SSL_set_bio(ssl_.get(), bio, bio);
}

// Says goodbye if the socket takes it at once: some clients report an error without that.
TlsStream::~TlsStream() {
  if (failure_ || write_done_ || shaken_ || SSL_is_init_finished(ssl_.get()) == 0) return;
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
  const auto goodbye = std::make_shared<std::string>(std::move(queued_));
  wire_->write(*goodbye, [goodbye](bool) {});
}

void TlsStream::shake_hands_with_server(const std::string& host, Callback<Ok> done) {
  shaken_ = std::move(done);
  if (!expect_server(ssl_.get(), host)) failure_ = "no certificate can have that name";
  shake_hands();
}

void TlsStream::shake_hands_with_client(std::string (*rebuff)(std::string_view),
                                        Callback<Ok> done) {
  shaken_ = std::move(done);
  rebuff_ = rebuff;
  SSL_set_accept_state(ssl_.get());
  receive(&TlsStream::shake_hands);
}

// The two sides take turns, so each step sends all that it has before it reads.
void TlsStream::shake_hands() {
  if (const auto rebuff = std::exchange(rebuff_, nullptr); rebuff && !starts_like_tls(unread_)) {
    queued_ = rebuff({unread_.data(), unread_.size()});
    failure_ = "it does not speak TLS";
  }
  ERR_clear_error();
  const int status = failure_ ? 0 : SSL_do_handshake(ssl_.get());
  const bool unfinished = status != 1 && !failure_ && wants_input(status);
  const auto next = [this, status, unfinished](bool) {
    if (unfinished) return receive(&TlsStream::shake_hands);
    const auto done = std::exchange(shaken_, nullptr);
    if (status == 1) return done(Ok{});
    done(Error(ErrorCode::kUnreachable,
               failure_.value_or("it hung up in the handshake; it may be full, or not speak TLS")));
  };
  queued_.empty() ? next(true) : send(next);
}

bool TlsStream::wants_input(int status) {
  const int cause = SSL_get_error(ssl_.get(), status);
  if (cause == SSL_ERROR_WANT_READ) return !input_ended_;
  if (cause == SSL_ERROR_ZERO_RETURN) return false;
  failure_ = explain_failure(ssl_.get());
  return false;
}

void TlsStream::read_some(std::span<char> buffer, std::function<void(std::size_t)> done) {
  read_into_ = buffer;
  read_done_ = std::move(done);
  const bool over = input_ended_ || failure_ || SSL_get_shutdown(ssl_.get()) != 0;
  if (!over && unread_.empty() && SSL_pending(ssl_.get()) == 0) return receive(&TlsStream::decrypt);
  scheduler_.post([self = weak_from_this()] {
    if (const auto alive = self.lock()) alive->decrypt();
  });
}

void TlsStream::decrypt() {
  std::size_t filled = 0;
  int status = 1;
  ERR_clear_error();
  while (!failure_ && status == 1 && filled < read_into_.size() &&
         (filled == 0 || !unread_.empty())) {
    std::size_t size = 0;
    status = SSL_read_ex(ssl_.get(), &read_into_[filled], read_into_.size() - filled, &size);
    filled += size;
  }
  if (status != 1 && wants_input(status) && filled == 0) return receive(&TlsStream::decrypt);
  std::exchange(read_done_, nullptr)(filled);
}

// The buffer follows the traffic, so that thousands of quiet connections cost little.
void TlsStream::receive(void (TlsStream::*next)()) {
  std::size_t wanted = input_.size();
  if (last_received_ == wanted) wanted *= 4;
  if (last_received_ < wanted / 16) wanted /= 2;
  wanted = std::clamp(wanted, kLeastInputBytes, kBatchBytes);
  if (wanted != input_.size()) input_ = std::vector<char>(wanted);
  wire_->read_some(input_, [this, next](std::size_t size) {
    last_received_ = size;
    input_ended_ = size == 0;
    unread_ = std::span(input_).first(size);
    (this->*next)();
  });
}

void TlsStream::write(std::span<const char> bytes, std::function<void(bool)> done) {
  unwritten_ = bytes;
  write_done_ = std::move(done);
  encrypt();
}

void TlsStream::encrypt() {
  const std::size_t size = std::min(unwritten_.size(), kBatchBytes);
  constexpr std::size_t kFramingBytes = 256;
  queued_.reserve(size + kFramingBytes);
  std::size_t taken = 0;
  ERR_clear_error();
  if (!failure_ && size > 0 && SSL_write_ex(ssl_.get(), unwritten_.data(), size, &taken) != 1) {
    failure_ = take_tls_error();
  }
  unwritten_ = unwritten_.subspan(taken);
  send([this](bool sent) {
    if (sent && !failure_ && !unwritten_.empty()) return encrypt();
    std::exchange(write_done_, nullptr)(sent && unwritten_.empty());
  });
}

void TlsStream::send(std::function<void(bool)> next) {
  sending_.swap(queued_);
  wire_->write(sending_, [this, next = std::move(next)](bool sent) {
    std::string().swap(sending_);
    next(sent);
  });
}

void TlsStream::hold(std::size_t bytes) {
  wire_->hold(bytes == 0 ? 0 : bytes + input_.size() + sending_.size());
}

}  // namespace bloomgrid::net
