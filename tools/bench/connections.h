#pragma once

#include <netdb.h>
#include <sys/epoll.h>

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bloomgrid::bench {

// TCP connections to one server, for one thread. Sending never blocks, so no depth of pipeline
// can deadlock. A failure, or silence for `timeout`, is thrown as kUnavailable.
class Connections {
 public:
  struct Received {
    std::size_t connection;
    std::string_view bytes;
  };

  Connections(const std::string& address, std::size_t count, std::chrono::milliseconds timeout);

  // What is appended here leaves from the next flush() on.
  std::string& outbox(std::size_t connection) { return links_[connection].outbox; }
  void flush(std::size_t connection);

  // Waits for bytes on any connection. They are valid until the next call.
  Received receive();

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
    std::string outbox;
    std::size_t sent = 0;  // of the outbox
    bool awaits_room = false;
  };

  [[nodiscard]] Descriptor connect(const addrinfo* candidates) const;
  void watch(int operation, std::size_t connection);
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
