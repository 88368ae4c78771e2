#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace bloomgrid::test {

// Passes connections on a free loopback port on to a server.
class CountingRelay {
 public:
  // Once `hold_at_bytes` have passed, both ways together, it passes no more until release().
  explicit CountingRelay(const std::string& server, std::uint64_t hold_at_bytes = UINT64_MAX);
  ~CountingRelay();

  [[nodiscard]] std::string address() const;
  // All that the server has sent.
  [[nodiscard]] std::uint64_t reply_bytes() const;
  [[nodiscard]] bool holding() const;
  void release();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid::test
