#include "tools/input/byte_source.h"

#include <bloomgrid/error.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace bloomgrid::tools {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kGatherTime{5};

[[noreturn]] void fail() { throw Error(ErrorCode::kInvalid, std::strerror(errno)); }

bool readable_by(int fd, Clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
  pollfd input{.fd = fd, .events = POLLIN};
  return poll(&input, 1, std::max(0, static_cast<int>(left.count()))) > 0;
}

}  // namespace

ByteSource::ByteSource(const std::string& path)
    : fd_(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  struct stat status {};
  if (fd_ < 0 || fstat(fd_, &status) != 0) fail();
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  // Lets the writer run ahead while we work. A refusal only costs speed.
  if (S_ISFIFO(status.st_mode)) fcntl(fd_, F_SETPIPE_SZ, 2 * kBlockBytes);
}

ByteSource::~ByteSource() { close(fd_); }

void ByteSource::read(std::string& bytes, std::chrono::milliseconds patience) {
  if (!readable_by(fd_, Clock::now() + patience)) return;
  const Clock::time_point deadline = Clock::now() + kGatherTime;
  std::size_t filled = bytes.size();
  bytes.resize(filled + kBlockBytes);
  do {
    const ssize_t size = ::read(fd_, &bytes[filled], bytes.size() - filled);
    if (size < 0 && errno != EINTR && errno != EAGAIN) fail();
    if (size < 0) break;
    ended_ = size == 0;
    filled += size;
    bytes_read_ += size;
  } while (!ended_ && filled < bytes.size() && Clock::now() < deadline &&
           readable_by(fd_, deadline));
  bytes.resize(filled);
}

std::optional<double> ByteSource::progress() const {
  if (size_ == 0) return std::nullopt;
  return std::min(1.0, static_cast<double>(bytes_read_) / static_cast<double>(size_));
}

}  // namespace bloomgrid::tools
