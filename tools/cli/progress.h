#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace bloomgrid::tools {

// "20.5 M keys/s".
std::string format_rate(std::uint64_t keys, std::chrono::duration<double> elapsed);

// "[####      ]  40%  TOTALS  0:12 left".
std::string progress_bar(std::string_view totals, double done, double seconds_left);

// With the share of the work that is `done`, it has a bar and the time left.
std::string progress_line(std::uint64_t keys, std::optional<double> done,
                          std::chrono::duration<double> elapsed);

// Times a job, and shows how it is going on stderr if that is a terminal. The line is erased on
// destruction.
class Progress {
 public:
  explicit Progress(bool wanted);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(std::uint64_t keys, std::optional<double> done);
  // For a job that knows only how much of it is done.
  void update(std::string_view activity, double done);
  void show(std::string_view line);
  [[nodiscard]] bool visible() const { return visible_; }
  [[nodiscard]] std::chrono::duration<double> elapsed() const { return Clock::now() - start_; }

 private:
  using Clock = std::chrono::steady_clock;

  [[nodiscard]] bool due() const;

  bool visible_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> drawn_;
};

}  // namespace bloomgrid::tools
