#pragma once

#include <cstdint>
#include <string>

namespace bloomgrid::test {

// A free loopback port that is given to nobody else while this lives, so that a server can stop
// and start on it. Connections are refused until one listens.
class ReservedPort {
 public:
  ReservedPort();
  ~ReservedPort();
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;

  [[nodiscard]] std::string number() const { return std::to_string(port_); }
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + number(); }

 private:
  int socket_;
  std::uint16_t port_ = 0;
};

}  // namespace bloomgrid::test
