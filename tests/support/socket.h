#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bloomgrid::test {

// A blocking connection to a loopback port. Throws std::runtime_error if a read hangs.
class Socket {
 public:
  explicit Socket(std::uint16_t port);
  ~Socket();
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;

  // Stops early if the peer has closed.
  void send(std::string_view bytes) const;
  void finish_sending() const;
  // Less than `size` only if the peer has closed.
  [[nodiscard]] std::string read(std::size_t size = SIZE_MAX);

  // The next RESP value, as its bytes.
  [[nodiscard]] std::string read_resp();
  [[nodiscard]] std::string ask(const std::vector<std::string>& command);

 private:
  bool fill();

  int descriptor_ = -1;
  std::string unread_;
  std::size_t taken_ = 0;
};

std::string resp_command(const std::vector<std::string>& words);

}  // namespace bloomgrid::test
