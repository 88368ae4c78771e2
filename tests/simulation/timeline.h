#pragma once

#include <fmt/core.h>

#include <deque>
#include <map>
#include <random>
#include <string>

#include "common/base/scheduler.h"

namespace bloomgrid::sim {

using namespace std::chrono_literals;

class Timeline;

// One run of a program: an event loop with a clock of its own, that can be paused and ended.
class Process final : public Scheduler {
 public:
  Process(Timeline& timeline, int clock_per_mille);

  void post(Task task) override { after(Duration::zero(), std::move(task)); }
  [[nodiscard]] Instant now() const override;
  [[nodiscard]] WallTime wall_time() const override;
  TimerId after(Duration delay, Task task) override;
  void cancel(TimerId timer) override;
  [[nodiscard]] std::uint64_t random() override;

  // Its clock runs on meanwhile.
  void pause() { paused_ = true; }
  void resume();
  void end() { ended_ = true; }
  [[nodiscard]] bool paused() const { return paused_; }

  // Runs after each of its tasks.
  Task after_each_task;
  // How far its time of day is ahead of the true one.
  Duration clock_error{};

 private:
  friend class Timeline;
  struct Event {
    Process* process;
    Task task;
  };
  using Queue = std::map<TimerId, Event>;  // by true time

  Timeline& timeline_;
  const int clock_per_mille_;
  const Duration booted_;
  bool paused_ = false;
  bool ended_ = false;
  Queue overdue_;
};

// True time, all chance, and the trace of one simulation. With BLOOMGRID_TRACE set in the
// environment, the trace is printed.
class Timeline {
 public:
  explicit Timeline(std::uint64_t seed);

  // The process stays in memory after it ends, so late callbacks may still be posted to it.
  Process& spawn(int clock_per_mille) { return processes_.emplace_back(*this, clock_per_mille); }
  [[nodiscard]] Duration now() const { return now_; }
  void after(Duration delay, Scheduler::Task task) { world_.after(delay, std::move(task)); }

  // Runs until `reached`, which is asked after every task. False if `limit` passes first, or there
  // has been a violation.
  bool run_until(const std::function<bool()>& reached, Duration limit);
  void run_for(Duration span);

  std::uint64_t random() { return chance_(); }
  int below(std::size_t bound) { return static_cast<int>(random() % bound); }
  bool percent(int chance) { return below(100) < chance; }
  Duration between(Duration least, Duration most) {
    return least + Duration(random() % (most - least + 1ns).count());
  }
  template <typename Range>
  const auto& any_of(const Range& range) {
    return range[below(range.size())];
  }

  [[nodiscard]] bool tracing() const { return tracing_ && violation_.empty(); }
  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) const {
    if (tracing()) print(fmt::format(format, std::forward<Args>(args)...));
  }
  // Folds a value into the hash, which also covers when each task ran.
  void witness(std::uint64_t value) { hash_ = (hash_ ^ value) * 0x100000001b3 + (hash_ >> 32); }
  [[nodiscard]] std::uint64_t hash() const { return hash_; }

  // The first one stops the simulation.
  void report_violation(const std::string& what);
  [[nodiscard]] const std::string& violation() const { return violation_; }

 private:
  friend class Process;
  void run_next();
  void print(const std::string& line) const;

  std::mt19937_64 chance_;
  const bool tracing_;
  Duration now_{};
  std::uint64_t tasks_made_ = 0;
  std::uint64_t hash_ = 0;
  std::string violation_;
  Process::Queue queue_;
  std::deque<Process> processes_;
  Process& world_;
};

}  // namespace bloomgrid::sim
