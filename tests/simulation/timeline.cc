#include "tests/simulation/timeline.h"

#include <sys/prctl.h>

#include <cstdlib>

#include "common/base/log.h"

namespace bloomgrid::sim {

Process::Process(Timeline& timeline, int clock_per_mille)
    : timeline_(timeline), clock_per_mille_(clock_per_mille), booted_(timeline.between(1s, 1h)) {}

Instant Process::now() const {
  return Instant(booted_ + timeline_.now() * clock_per_mille_ / 1000);
}

WallTime Process::wall_time() const {
  constexpr WallTime kStart = std::chrono::sys_days(std::chrono::year(2020) / 1 / 1);
  return kStart + std::chrono::floor<WallTime::duration>(timeline_.now() + clock_error);
}

Scheduler::TimerId Process::after(Duration delay, Task task) {
  const Duration rounded_up = delay <= 0ns ? 0ns : delay * 1000 / clock_per_mille_ + 1ns;
  const TimerId timer{Instant(timeline_.now() + rounded_up), ++timeline_.tasks_made_};
  timeline_.queue_.emplace(timer, Event{this, std::move(task)});
  return timer;
}

void Process::cancel(TimerId timer) {
  if (timeline_.queue_.erase(timer) == 0) overdue_.erase(timer);
}

std::uint64_t Process::random() { return timeline_.random(); }

void Process::resume() {
  paused_ = false;
  timeline_.queue_.merge(overdue_);
}

Timeline::Timeline(std::uint64_t seed)
    : chance_(seed), tracing_(std::getenv("BLOOMGRID_TRACE") != nullptr), world_(spawn(1000)) {
  log::set_level(log::Level::kOff);
  // Zeroing a huge page for each tiny filter would take longer than the rest of a run.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

bool Timeline::run_until(const std::function<bool()>& reached, Duration limit) {
  const Instant end(now_ + limit);
  while (violation_.empty()) {
    if (reached()) return true;
    if (queue_.empty() || queue_.begin()->first.first > end) {
      now_ = end.time_since_epoch();
      break;
    }
    run_next();
  }
  return false;
}

void Timeline::run_for(Duration span) {
  run_until([] { return false; }, span);
}

void Timeline::run_next() {
  auto event = queue_.extract(queue_.begin());
  Process& process = *event.mapped().process;
  now_ = std::max(now_, event.key().first.time_since_epoch());
  if (process.ended_) return;
  if (process.paused_) return void(process.overdue_.insert(std::move(event)));
  witness(now_.count() + event.key().second);
  try {
    event.mapped().task();
    if (process.after_each_task) process.after_each_task();
  } catch (const std::exception& error) {
    report_violation(std::string("a task threw: ") + error.what());
  }
}

void Timeline::report_violation(const std::string& what) {
  if (!violation_.empty()) return;
  note("VIOLATION: {}", what);
  violation_ = what;
}

void Timeline::print(const std::string& line) const {
  fmt::print("{:9.4f}  {}\n", std::chrono::duration<double>(now_).count(), line);
}

}  // namespace bloomgrid::sim
