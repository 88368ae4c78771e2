#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bloomgrid::test {

// Long enough for a sanitizer build on a busy machine: only a hang reaches it.
inline constexpr std::chrono::seconds kPatience{120};

struct ProcessOptions {
  std::vector<std::string> env;  // NAME=VALUE, over the test's own environment
  bool terminal = false;         // stdin and stderr are a pseudo-terminal
};

struct Outcome {
  int status = 0;  // the exit code, or 128 plus the signal that ended it
  std::string out;
  std::string err;
};

// A child process, found on PATH. It is killed on destruction, and when the thread that started it
// ends. Its output is kept in memory. Waits throw std::runtime_error when they give up.
class Process {
 public:
  explicit Process(const std::vector<std::string>& argv, const ProcessOptions& options = {});
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool running();
  // For SIGSTOP it waits, since the child's other threads run on until one has taken the signal.
  void signal(int number);

  // Writes to stdin, until the child has taken all of it or has closed its end.
  void feed(std::string_view bytes) const;
  // Not for a terminal, where "\x04" ends the input.
  void close_input();

  // All that it has written so far.
  [[nodiscard]] std::string out() const;
  [[nodiscard]] std::string err();

  // Waits for `done`, and gives up if the child exits first.
  void wait_until(const std::function<bool()>& done, std::chrono::seconds patience = kPatience);
  Outcome wait(std::chrono::seconds patience = kPatience);

 private:
  pid_t pid_ = -1;
  std::optional<int> status_;
  int in_ = -1;
  int out_ = -1;
  int err_ = -1;
  bool terminal_;
  std::string screen_;  // what the terminal has shown
};

// Runs a command to its end, with `input` as its stdin.
Outcome run(const std::vector<std::string>& argv, std::string_view input = {},
            const ProcessOptions& options = {});

}  // namespace bloomgrid::test
