#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace bloomgrid {

// Zeroed, line-aligned memory for bits, on huge pages where the machine gives them, under a limit.
// Small blocks share pages, and freed memory goes back to the system. Thread-safe.
class Arena {
 public:
  explicit Arena(std::uint64_t limit_bytes);
  ~Arena();

  // Null if that would pass the limit, or the system refuses.
  [[nodiscard]] std::byte* allocate(std::uint64_t bytes);
  void release(std::byte* block, std::uint64_t bytes);

  // Has the system supply part of a block now, which takes longer than filling it and needs no
  // lock. Where that fails, as before Linux 5.14, the first write does it.
  static void populate(std::span<const std::byte> memory);

  // Counts bookkeeping that lives on the heap against the same limit. False if it would pass it.
  [[nodiscard]] bool charge(std::uint64_t bytes);
  void refund(std::uint64_t bytes);

  [[nodiscard]] std::uint64_t used_bytes() const;
  [[nodiscard]] std::uint64_t limit_bytes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid
