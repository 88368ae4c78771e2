#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace bloomgrid::tools {

// A file or a pipe, read in large blocks without waiting long for one to fill.
class ByteSource {
 public:
  static constexpr std::size_t kBlockBytes = std::size_t{512} << 10;

  // "-" is standard input. Throws kInvalid, here and in read(), with the system's reason.
  explicit ByteSource(const std::string& path);
  ~ByteSource();
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  // Appends up to a block to `bytes`. Waits at most `patience` for the first byte, and a few
  // milliseconds for the rest.
  void read(std::string& bytes, std::chrono::milliseconds patience);

  [[nodiscard]] bool ended() const { return ended_; }
  // The share read so far; a pipe has none.
  [[nodiscard]] std::optional<double> progress() const;

 private:
  int fd_;
  std::uint64_t size_ = 0;
  std::uint64_t bytes_read_ = 0;
  bool ended_ = false;
};

}  // namespace bloomgrid::tools
