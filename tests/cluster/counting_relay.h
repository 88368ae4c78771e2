#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace bloomgrid::test {

// Passes connections on a free loopback port on to a server.
class CountingRelay {
 public:
  explicit CountingRelay(const std::string& server);
  ~CountingRelay();

  [[nodiscard]] std::string address() const;
  // All that the server has sent.
  [[nodiscard]] std::uint64_t reply_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid::test
