#pragma once

#include <deque>

#include "common/base/scheduler.h"

namespace bloomgrid::router {

// Lets calls that need much memory run one at a time, in order. Used on one loop.
class Turnstile {
 public:
  explicit Turnstile(Scheduler& scheduler) : scheduler_(scheduler) {}

  // In its turn, calls `start` with a callback that stands in for `done`.
  template <typename T, typename Start>
  void pass(Callback<T> done, Start start) {
    if (waiting_.size() >= kMostWaiting)
      return done(Error(ErrorCode::kOverloaded, "too many listings are waiting"));
    waiting_.emplace_back([this, done = std::move(done), start = std::move(start)] {
      start(Callback<T>([this, done](Result<T> result) {
        // Later, so that the reply has been made and counted by then.
        scheduler_.post([this] { let_next_in(); });
        done(std::move(result));
      }));
    });
    if (!busy_) let_next_in();
  }

 private:
  static constexpr std::size_t kMostWaiting = 10'000;

  void let_next_in() {
    busy_ = !waiting_.empty();
    if (!busy_) return;
    const Scheduler::Task next = std::move(waiting_.front());
    waiting_.pop_front();
    next();
  }

  Scheduler& scheduler_;
  std::deque<Scheduler::Task> waiting_;
  bool busy_ = false;
};

}  // namespace bloomgrid::router
