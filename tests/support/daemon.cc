#include "tests/support/daemon.h"

#include <csignal>

namespace bloomgrid::test {

void Daemon::launch(const std::vector<std::string>& flags) {
  std::vector<std::string> argv = argv_;
  argv.insert(argv.end(), flags.begin(), flags.end());
  process_.reset();
  process_ = std::make_unique<Process>(argv);
}

void Daemon::await_log(std::string_view text) {
  process_->wait_until([&] { return log().find(text) != std::string::npos; });
}

void Daemon::start(const std::vector<std::string>& flags) {
  launch(flags);
  await_ready();
}

void Daemon::kill() {
  process_->signal(SIGKILL);
  process_->wait();
}

Outcome Daemon::stop() {
  process_->signal(SIGTERM);
  return process_->wait();
}

void Daemon::pause() { process_->signal(SIGSTOP); }

void Daemon::resume() { process_->signal(SIGCONT); }

}  // namespace bloomgrid::test
