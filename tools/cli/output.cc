#include "tools/cli/output.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>

#include "common/base/units.h"

namespace bloomgrid::tools {

void print(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {  // the parent left it non-blocking
      pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
      poll(&output, 1, -1);
    } else if (errno == EPIPE) {
      throw OutputClosed();
    } else if (errno != EINTR) {
      throw Error(ErrorCode::kStorage,
                  fmt::format("cannot write to standard output: {}", std::strerror(errno)));
    }
  }
}

void print_table(const Table& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    // A row's last cell is not padded, so it may run on past its column.
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      text += i + 1 < row.size() ? fmt::format("{:{}}", row[i], widths[i] + 2) : row[i];
    }
    text += '\n';
  }
  print(text);
}

void tell(std::string_view message) { print_aside(fmt::format("bloomgrid: {}\n", message)); }

void print_aside(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

std::string format_percent(double share) {
  if (share > 0 && share < 1e-5) return fmt::format("{:.3g}", share);
  return fmt::format("{:.4g}%", share * 100);
}

std::string count_of(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

}  // namespace bloomgrid::tools
