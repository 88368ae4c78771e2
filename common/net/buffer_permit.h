#pragma once

#include <cstddef>

namespace bloomgrid::net {

// Large buffers that are kept between requests make a busy connection fast, and thousands of idle
// ones dear. So only a few connections on each thread may keep them. Used on one thread.
class BufferPermit {
 public:
  static constexpr std::size_t kSmallBytes = std::size_t{4} << 10;
  static constexpr std::size_t kLargeBytes = std::size_t{256} << 10;

  BufferPermit() = default;
  BufferPermit(const BufferPermit&) = delete;
  BufferPermit& operator=(const BufferPermit&) = delete;
  ~BufferPermit() { permits_left() += held_ ? 1 : 0; }

  // Whether an idle connection may keep a buffer of that size.
  bool allows(std::size_t bytes) {
    if (bytes <= kSmallBytes || bytes > kLargeBytes) return bytes <= kSmallBytes;
    if (!held_ && permits_left() > 0) {
      --permits_left();
      held_ = true;
    }
    return held_;
  }

  // Empties a string or a vector, and frees its memory unless that may be kept.
  template <typename Buffer>
  void clear(Buffer& buffer) {
    buffer.clear();
    if (!allows(buffer.capacity() * sizeof buffer[0])) buffer.shrink_to_fit();
  }

 private:
  static int& permits_left() {
    thread_local int left = 64;
    return left;
  }

  bool held_ = false;
};

}  // namespace bloomgrid::net
