#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace bloomgrid::router::resp {

using Command = std::span<const std::string_view>;

// Buffers a connection's bytes and cuts them into commands: RESP arrays of bulk strings, or lines
// of words. Each byte is looked at once, however it is split, and memory is taken only for bytes
// that have arrived.
class Parser {
 public:
  // Where to read into. Ends the life of the last command. If `frugal`, the wait for a new command
  // is made with a small buffer, not with one of usual_bytes().
  std::span<char> space(bool frugal = false);
  void commit(std::size_t bytes) { end_ += bytes; }

  // The next command, or an empty one if more bytes are needed. It lives until the next call of
  // next() or space(). Throws kInvalid if the bytes are not RESP or pass a limit.
  Command next();
  // The command that next() has just given, and the last word of each that follows it and differs
  // in no other. Those are then taken.
  Command with_repeats();

  // What has arrived of the last command and after it.
  [[nodiscard]] std::size_t pending_bytes() const { return end_ - start_; }
  // The memory that those bytes take.
  [[nodiscard]] std::size_t held_bytes() const;
  // The size of buffer that suits the reads so far.
  [[nodiscard]] std::size_t usual_bytes() const { return usual_; }

 private:
  bool parse_arguments();
  const char* parse_argument(const char* at);
  bool parse_inline();
  // Reads "<marker><digits>\r\n" at `at`. Null if that is incomplete.
  const char* parse_length(const char* at, char marker, std::size_t most,
                           std::size_t& length) const;

  std::unique_ptr<char[]> buffer_;
  std::size_t capacity_ = 0;
  std::size_t usual_ = 0;
  const char* start_ = nullptr;  // of the command being parsed
  const char* cursor_ = nullptr;
  char* end_ = nullptr;
  std::vector<std::string_view> arguments_;
  std::size_t expected_ = 0;  // arguments in the command being parsed; 0 between commands
};

}  // namespace bloomgrid::router::resp
