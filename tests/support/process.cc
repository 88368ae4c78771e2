#include "tests/support/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace bloomgrid::test {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

// A file rather than a pipe, so that the child never waits for the test to read.
int capture_file() {
  const int fd = checked(memfd_create("output", MFD_CLOEXEC));
  checked(fcntl(fd, F_SETFL, O_APPEND));
  return fd;
}

std::string contents(int fd) {
  std::string text(checked(static_cast<int>(lseek(fd, 0, SEEK_END))), '\0');
  text.resize(checked(static_cast<int>(pread(fd, text.data(), text.size(), 0))));
  return text;
}

// The child's end, then ours.
std::array<int, 2> open_input(bool terminal) {
  std::array<int, 2> ends{};
  if (terminal) {
    ends[1] = checked(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    checked(unlockpt(ends[1]));
    ends[0] = checked(open(ptsname(ends[1]), O_RDWR | O_NOCTTY | O_CLOEXEC));
  } else {
    checked(pipe2(ends.data(), O_CLOEXEC));
  }
  return ends;
}

// Runs between fork and exec, so it may not allocate.
[[noreturn]] void become(char* const* argv, const std::array<int, 3>& streams, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGPIPE, SIG_DFL);
  std::signal(SIGINT, SIG_DFL);
  for (int fd = 0; fd < 3; ++fd) dup2(streams[fd], fd);
  close_range(3, ~0U, 0);  // or it would keep open the sockets that the test closes
  if (getppid() == parent) execvp(argv[0], argv);
  _exit(127);
}

}  // namespace

Process::Process(const std::vector<std::string>& argv, const ProcessOptions& options)
    : terminal_(options.terminal) {
  std::vector<std::string> words = {"env"};
  words.insert(words.end(), options.env.begin(), options.env.end());
  words.insert(words.end(), argv.begin(), argv.end());
  std::vector<char*> pointers(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) pointers[i] = words[i].data();

  std::signal(SIGPIPE, SIG_IGN);  // for feed()
  const auto [childs_end, our_end] = open_input(terminal_);
  in_ = our_end;
  out_ = capture_file();
  err_ = capture_file();
  const pid_t parent = getpid();
  pid_ = checked(fork());
  if (pid_ == 0) become(pointers.data(), {childs_end, out_, terminal_ ? childs_end : err_}, parent);
  close(childs_end);
}

Process::~Process() {
  if (!status_) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close_input();
  close(out_);
  close(err_);
}

bool Process::running() {
  if (int raw = 0; !status_ && checked(waitpid(pid_, &raw, WNOHANG)) == pid_) {
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  }
  return !status_;
}

void Process::signal(int number) {
  if (!running()) return;
  checked(kill(pid_, number));
  siginfo_t stopped{};
  if (number == SIGSTOP) checked(waitid(P_PID, pid_, &stopped, WSTOPPED | WEXITED | WNOWAIT));
}

void Process::feed(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(in_, bytes.data(), bytes.size());
    if (written < 0 && errno == EPIPE) return;
    bytes.remove_prefix(checked(static_cast<int>(written)));
  }
}

void Process::close_input() {
  if (in_ >= 0) close(in_);
  in_ = -1;
}

std::string Process::out() const { return contents(out_); }

std::string Process::err() {
  if (!terminal_) return contents(err_);
  std::array<char, 4096> buffer{};
  for (pollfd screen{.fd = in_, .events = POLLIN}; poll(&screen, 1, 0) > 0;) {
    const ssize_t size = read(in_, buffer.data(), buffer.size());
    if (size <= 0) break;
    screen_.append(buffer.data(), size);
  }
  return screen_;
}

void Process::wait_until(const std::function<bool()>& done, std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (true) {
    const bool was_running = running();
    if (done()) return;
    if (!was_running) throw std::runtime_error("the process exited early: " + err());
    if (std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("gave up waiting for the process: " + err());
    }
    if (terminal_) static_cast<void>(err());  // an unread terminal would block the child
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

Outcome Process::wait(std::chrono::seconds patience) {
  wait_until([this] { return !running(); }, patience);
  return {.status = status_.value_or(-1), .out = out(), .err = err()};
}

Outcome run(const std::vector<std::string>& argv, std::string_view input,
            const ProcessOptions& options) {
  Process process(argv, options);
  process.feed(input);
  if (!options.terminal) process.close_input();
  return process.wait();
}

}  // namespace bloomgrid::test
