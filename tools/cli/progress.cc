#include "tools/cli/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cmath>

#include "tools/cli/output.h"

namespace bloomgrid::tools {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";
constexpr std::chrono::milliseconds kRedrawInterval{100};
constexpr int kBarWidth = 20;

}  // namespace

std::string format_rate(std::uint64_t keys, std::chrono::duration<double> elapsed) {
  const double rate = static_cast<double>(keys) / elapsed.count();
  if (rate >= 1e6) return fmt::format("{:.1f} M keys/s", rate / 1e6);
  if (rate >= 1e3) return fmt::format("{:.1f} k keys/s", rate / 1e3);
  return fmt::format("{:.0f} keys/s", rate);
}

std::string progress_bar(std::string_view totals, double done, double seconds_left) {
  const long left = std::lround(seconds_left);
  return fmt::format("[{:{}}] {:3}%  {}  {}:{:02} left",
                     std::string(static_cast<std::size_t>(done * kBarWidth), '#'), kBarWidth,
                     static_cast<int>(done * 100), totals, left / 60, left % 60);
}

std::string progress_line(std::uint64_t keys, std::optional<double> done,
                          std::chrono::duration<double> elapsed) {
  std::string totals = fmt::format("{}  {}", count_of(keys, "key"), format_rate(keys, elapsed));
  if (!done || *done <= 0) return totals;
  return progress_bar(totals, *done, elapsed.count() * (1 - *done) / *done);
}

Progress::Progress(bool wanted) : visible_(wanted && isatty(STDERR_FILENO) == 1) {}

Progress::~Progress() {
  if (drawn_) print_aside(kEraseLine);
}

bool Progress::due() const {
  return visible_ && (!drawn_ || Clock::now() - *drawn_ >= kRedrawInterval);
}

void Progress::update(std::uint64_t keys, std::optional<double> done) {
  if (due()) show(progress_line(keys, done, elapsed()));
}

void Progress::update(std::string_view activity, double done) {
  if (due() && done > 0) show(progress_bar(activity, done, elapsed().count() * (1 - done) / done));
}

void Progress::show(std::string_view line) {
  if (!visible_) return;
  drawn_ = Clock::now();
  print_aside(fmt::format("{}{}", kEraseLine, line));
}

}  // namespace bloomgrid::tools
