#include "tools/bench/connections.h"

#include <bloomgrid/error.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <memory>

#include "common/base/units.h"
#include "common/net/tls_stream.h"

namespace bloomgrid::bench {
namespace {

constexpr std::size_t kInboxBytes = std::size_t{256} << 10;

using AddressList = std::unique_ptr<addrinfo, decltype(&freeaddrinfo)>;

AddressList resolve(const net::Address& peer) {
  const addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status =
      getaddrinfo(peer.host.c_str(), std::to_string(peer.port).c_str(), &hints, &found);
  if (status != 0) {
    throw Error(ErrorCode::kUnavailable,
                fmt::format("cannot resolve {}: {}", quote(peer.text()), gai_strerror(status)));
  }
  return {found, freeaddrinfo};
}

}  // namespace

Connections::Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Connections::Connections(const std::string& address, const net::Credentials& credentials,
                         std::size_t count, std::chrono::milliseconds timeout)
    : address_(address),
      timeout_(timeout),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      events_(count),
      inbox_(kInboxBytes) {
  const net::Address peer = net::Address::parse(address);
  net::check_private(credentials, peer);
  const AddressList candidates = resolve(peer);
  for (std::size_t connection = 0; connection < count; ++connection) {
    links_.push_back({.socket = connect(candidates.get())});
    if (credentials.tls) shake_hands(links_.back(), credentials.tls, peer.host);
    watch(EPOLL_CTL_ADD, connection);
  }
}

Connections::Descriptor Connections::connect(const addrinfo* candidates) const {
  const int on = 1;
  const timeval limit = {timeout_.count() / 1000, timeout_.count() % 1000 * 1000};
  int failure = 0;
  for (const addrinfo* peer = candidates; peer != nullptr; peer = peer->ai_next) {
    Descriptor socket(::socket(peer->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (socket.get() >= 0 &&
        setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
        setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) == 0 &&
        setsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0 &&
        ::connect(socket.get(), peer->ai_addr, peer->ai_addrlen) == 0) {
      return socket;
    }
    failure = errno == EINPROGRESS ? ETIMEDOUT : errno;
  }
  fail(std::strerror(failure));
}

void Connections::flush(std::size_t connection) {
  Link& link = links_[connection];
  link.sent += write(link, std::string_view(link.outbox).substr(link.sent));
  // Moving the rest up only once it is the smaller part keeps the cost linear.
  if (link.sent >= link.outbox.size() / 2) link.outbox.erase(0, std::exchange(link.sent, 0));
  if (link.awaits_room == link.outbox.empty()) {
    link.awaits_room = !link.outbox.empty();
    watch(EPOLL_CTL_MOD, connection);
  }
}

Connections::Received Connections::receive(Clock::time_point deadline) {
  while (true) {
    while (next_event_ == event_count_) {
      if (deadline != kNever && !has_events_by(deadline)) return {};
      wait();
    }
    const epoll_event event = events_[next_event_++];
    const std::size_t connection = event.data.u64;
    if ((event.events & ~EPOLLOUT) == 0) {
      flush(connection);
      continue;
    }
    const std::size_t size = read(links_[connection]);
    if (size > 0) return {connection, {inbox_.data(), size}};
  }
}

void Connections::shake_hands(Link& link, const net::Tls& tls, const std::string& host) const {
  link.ssl.reset(SSL_new(tls.get()), SSL_free);
  SSL* ssl = link.ssl.get();
  if (ssl == nullptr || SSL_set_fd(ssl, link.socket.get()) != 1 || !net::expect_server(ssl, host)) {
    fail(net::take_tls_error());
  }
  SSL_set_mode(ssl, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  if (const int status = SSL_do_handshake(ssl); status != 1) {
    check_tls(link, status);
    fail("it does not answer the handshake; it may not speak TLS");
  }
  fcntl(link.socket.get(), F_SETFL, O_NONBLOCK);
}

std::size_t Connections::write(const Link& link, std::string_view bytes) const {
  if (!link.ssl) {
    const ssize_t sent =
        send(link.socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) fail(std::strerror(errno));
    return std::max<ssize_t>(sent, 0);
  }
  std::size_t sent = 0;
  for (std::size_t size = 1; size > 0 && sent < bytes.size(); sent += size) {
    size = 0;
    check_tls(link, SSL_write_ex(link.ssl.get(), &bytes[sent], bytes.size() - sent, &size));
  }
  return sent;
}

std::size_t Connections::read(const Link& link) {
  if (link.ssl) {
    // OpenSSL takes one record from the socket, and the inbox holds any, so epoll sees all the
    // rest.
    std::size_t size = 0;
    check_tls(link, SSL_read_ex(link.ssl.get(), inbox_.data(), inbox_.size(), &size));
    return size;
  }
  const ssize_t size = recv(link.socket.get(), inbox_.data(), inbox_.size(), MSG_DONTWAIT);
  if (size == 0) fail("it closed the connection");
  if (size < 0 && errno != EAGAIN) fail(std::strerror(errno));
  return std::max<ssize_t>(size, 0);
}

void Connections::check_tls(const Link& link, int status) const {
  if (status == 1) return;
  const int cause = SSL_get_error(link.ssl.get(), status);
  if (cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE) return;
  fail(cause == SSL_ERROR_SSL ? net::explain_failure(link.ssl.get()) : "it closed the connection");
}

void Connections::watch(int operation, std::size_t connection) {
  const Link& link = links_[connection];
  epoll_event event = {.events = link.awaits_room ? EPOLLIN | EPOLLOUT : EPOLLIN,
                       .data = {.u64 = connection}};
  if (epoll_ctl(poller_.get(), operation, link.socket.get(), &event) != 0) {
    fail(std::strerror(errno));
  }
}

// epoll_wait counts only in milliseconds.
bool Connections::has_events_by(Clock::time_point deadline) const {
  const std::chrono::nanoseconds left = std::max(deadline - Clock::now(), Clock::duration::zero());
  const timespec limit = {left.count() / std::nano::den, left.count() % std::nano::den};
  pollfd poller = {.fd = poller_.get(), .events = POLLIN};
  return ppoll(&poller, 1, &limit, nullptr) > 0;
}

void Connections::wait() {
  const auto milliseconds = static_cast<int>(std::min<std::int64_t>(timeout_.count(), INT_MAX));
  const int count =
      epoll_wait(poller_.get(), events_.data(), static_cast<int>(events_.size()), milliseconds);
  if (count == 0) fail(fmt::format("no answer within {} ms", milliseconds));
  if (count < 0 && errno != EINTR) fail(std::strerror(errno));
  next_event_ = 0;
  event_count_ = std::max(count, 0);
}

void Connections::fail(std::string_view cause) const {
  throw Error(ErrorCode::kUnavailable,
              fmt::format("cannot reach the server at {}: {}", quote(address_), cause));
}

}  // namespace bloomgrid::bench
