#pragma once

#include <netdb.h>
#include <sys/epoll.h>

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/net/tls.h"
#include "tools/bench/request.h"

struct ssl_st;

namespace bloomgrid::bench {

// TCP or TLS connections to one server, for one thread. Sending never blocks, so no depth of
// pipeline can deadlock. A failure, or silence for `timeout`, is thrown as kUnavailable.
class Connections {
 public:
  struct Received {
    std::size_t connection;
    std::string_view bytes;
  };

  Connections(const std::string& address, const net::Credentials& credentials, std::size_t count,
              std::chrono::milliseconds timeout);

  // What is appended here leaves from the next flush() on.
  std::string& outbox(std::size_t connection) { return links_[connection].outbox; }
  void flush(std::size_t connection);

  // Waits for bytes on any connection. They are valid until the next call. A deadline takes the
  // place of the timeout, and there are no bytes if it passes.
  Received receive(Clock::time_point deadline = kNever);

 private:
  class Descriptor {
   public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    ~Descriptor();
    [[nodiscard]] int get() const { return number_; }

   private:
    int number_;
  };

  struct Link {
    Descriptor socket;
    std::shared_ptr<ssl_st> ssl;  // null for plaintext
    std::string outbox;
    std::size_t sent = 0;  // of the outbox
    bool awaits_room = false;
  };

  [[nodiscard]] Descriptor connect(const addrinfo* candidates) const;
  void shake_hands(Link& link, const net::Tls& tls, const std::string& host) const;
  // Neither waits. Each returns the number of bytes moved.
  [[nodiscard]] std::size_t write(const Link& link, std::string_view bytes) const;
  [[nodiscard]] std::size_t read(const Link& link);
  // Fails, unless the call that returned `status` would only have had to wait.
  void check_tls(const Link& link, int status) const;
  void watch(int operation, std::size_t connection);
  [[nodiscard]] bool has_events_by(Clock::time_point deadline) const;
  void wait();
  [[noreturn]] void fail(std::string_view cause) const;

  std::string address_;
  std::chrono::milliseconds timeout_;
  Descriptor poller_;
  std::vector<Link> links_;
  std::vector<epoll_event> events_;
  std::size_t next_event_ = 0;
  std::size_t event_count_ = 0;
  std::vector<char> inbox_;
};

}  // namespace bloomgrid::bench
