#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include "common/base/result.h"

namespace bloomgrid {

using Duration = std::chrono::nanoseconds;
// Since the machine booted, time asleep included. Never compared between machines.
using Instant = std::chrono::time_point<struct BootClock, Duration>;
// The time of day. It may step either way, and differs between machines.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

// All that routing, replication and control know of time, chance and threads, so that a
// simulation can stand in for an event loop. Tasks run one at a time, and none after it stops.
class Scheduler {
 public:
  using Task = std::function<void()>;
  using TimerId = std::pair<Instant, std::uint64_t>;

  virtual ~Scheduler() = default;

  // Runs `task` after what is ready now. Only this and the clocks may be called from any thread.
  virtual void post(Task task) = 0;
  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual WallTime wall_time() const = 0;
  virtual TimerId after(Duration delay, Task task) = 0;
  // Does nothing if the task has run.
  virtual void cancel(TimerId timer) = 0;
  [[nodiscard]] virtual std::uint64_t random() = 0;

  // A callback that any thread may call, and that runs `done` here.
  template <typename T>
  Callback<T> deliver_here(Callback<T> done) {
    // Copies share `done`, so that no other thread is left holding what it has captured.
    return [this, shared = std::make_shared<Callback<T>>(std::move(done))](Result<T> result) {
      post([done = std::exchange(*shared, nullptr), result = std::move(result)]() mutable {
        done(std::move(result));
      });
    };
  }

  // A callback that passes its result on, unless `limit` passes first and `done` gets
  // kUnavailable.
  template <typename T>
  Callback<T> within(Duration limit, Callback<T> done) {
    auto waiting = std::make_shared<Callback<T>>(std::move(done));
    const TimerId timer = after(limit, [waiting] {
      std::exchange(*waiting, nullptr)(Error(ErrorCode::kUnavailable, "no answer in time"));
    });
    return [this, waiting, timer](Result<T> result) {
      if (!*waiting) return;
      cancel(timer);
      std::exchange(*waiting, nullptr)(std::move(result));
    };
  }

  // How long to pause after `failures` failures in a row: doubling from 1 ms, with jitter.
  Duration backoff(unsigned failures, Duration most = std::chrono::milliseconds(100)) {
    const Duration full =
        std::min<Duration>(most, std::chrono::milliseconds(1 << std::min(failures, 20U)));
    return full / 2 + Duration(random() % (full.count() / 2));
  }
};

}  // namespace bloomgrid
