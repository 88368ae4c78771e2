#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/process.h"

namespace bloomgrid::test {

// A server's command, which can be run again and again. It is not started on construction.
class Daemon {
 public:
  // `ready_mark` is what it logs once it can serve.
  Daemon(std::vector<std::string> argv, std::string ready_mark)
      : argv_(std::move(argv)), ready_mark_(std::move(ready_mark)) {}

  // Kills it first if it still runs. `flags` are added to the command for this run.
  void launch(const std::vector<std::string>& flags = {});
  void await_log(std::string_view text);
  void await_ready() { await_log(ready_mark_); }
  // Launches it, and waits until it is ready.
  void start(const std::vector<std::string>& flags = {});

  // SIGKILL, and waits until it is gone.
  void kill();
  // SIGTERM, and waits for its exit.
  Outcome stop();
  // SIGSTOP and SIGCONT.
  void pause();
  void resume();

  // Of the latest run.
  [[nodiscard]] Process& process() { return *process_; }
  [[nodiscard]] std::string log() { return process_ ? process_->err() : ""; }

 private:
  std::vector<std::string> argv_;
  std::string ready_mark_;
  std::unique_ptr<Process> process_;
};

}  // namespace bloomgrid::test
