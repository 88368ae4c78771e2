#include "tests/support/socket.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <system_error>

#include "tests/support/process.h"

namespace bloomgrid::test {

Socket::Socket(std::uint16_t port) : descriptor_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const timeval patience{.tv_sec = kPatience.count()};
  setsockopt(descriptor_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (connect(descriptor_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    close(descriptor_);
    throw std::system_error(errno, std::generic_category(), "connect");
  }
}

Socket::~Socket() { close(descriptor_); }

void Socket::send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0) return;
    bytes.remove_prefix(sent);
  }
}

void Socket::finish_sending() const { shutdown(descriptor_, SHUT_WR); }

bool Socket::fill() {
  std::array<char, 65536> buffer{};
  const ssize_t size = recv(descriptor_, buffer.data(), buffer.size(), 0);
  if (size < 0 && errno == EAGAIN) throw std::runtime_error("the server does not answer");
  if (size <= 0) return false;
  unread_.erase(0, taken_).append(buffer.data(), size);
  taken_ = 0;
  return true;
}

std::string Socket::read(std::size_t size) {
  while (unread_.size() - taken_ < size && fill()) {
  }
  std::string bytes = unread_.substr(taken_, size);
  taken_ += bytes.size();
  return bytes;
}

std::string Socket::read_resp() {
  while (unread_.find('\n', taken_) == std::string::npos) {
    if (!fill()) return read();
  }
  std::string value = read(unread_.find('\n', taken_) + 1 - taken_);
  const long length = std::string_view("$*%").find(value[0]) != std::string_view::npos
                          ? std::stol(value.substr(1)) * (value[0] == '%' ? 2 : 1)
                          : -1;
  if (value[0] == '$' && length >= 0) return value + read(length + 2);
  for (long i = 0; i < length; ++i) value += read_resp();
  return value;
}

std::string Socket::ask(const std::vector<std::string>& command) {
  send(resp_command(command));
  return read_resp();
}

std::string resp_command(const std::vector<std::string>& words) {
  std::string bytes = "*" + std::to_string(words.size()) + "\r\n";
  for (const std::string& word : words) {
    bytes.append("$")
        .append(std::to_string(word.size()))
        .append("\r\n")
        .append(word)
        .append("\r\n");
  }
  return bytes;
}

}  // namespace bloomgrid::test
