#pragma once

#include <deque>

#include "common/base/scheduler.h"

namespace bloomgrid::router {

// Lets calls that need much memory run a few at a time, in order. Used on one loop.
class Turnstile {
 public:
  Turnstile(Scheduler& scheduler, std::size_t at_once) : scheduler_(scheduler), room_(at_once) {}

  // In its turn, calls `start` with a callback that stands in for `done`.
  template <typename T, typename Start>
  void pass(Callback<T> done, Start start) {
    if (waiting_.size() >= kMostWaiting)
      return done(Error(ErrorCode::kOverloaded, "too many large calls are waiting"));
    waiting_.emplace_back([this, done = std::move(done), start = std::move(start)]() mutable {
      start(Callback<T>([this, done](Result<T> result) {
        // Later, so that the reply has been made and counted by then.
        scheduler_.post([this] {
          ++room_;
          let_next_in();
        });
        done(std::move(result));
      }));
    });
    let_next_in();
  }

 private:
  static constexpr std::size_t kMostWaiting = 10'000;

  void let_next_in() {
    if (room_ == 0 || waiting_.empty()) return;
    --room_;
    const Scheduler::Task next = std::move(waiting_.front());
    waiting_.pop_front();
    next();
  }

  Scheduler& scheduler_;
  std::deque<Scheduler::Task> waiting_;
  std::size_t room_;
};

}  // namespace bloomgrid::router
