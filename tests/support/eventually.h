#pragma once

#include <thread>

#include "tests/support/process.h"

namespace bloomgrid::test {

// Asks until `condition` holds. False if it has not within kPatience.
[[nodiscard]] inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  return true;
}

}  // namespace bloomgrid::test
