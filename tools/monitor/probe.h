#pragma once

#include <optional>
#include <vector>

#include "common/base/scheduler.h"
#include "tools/monitor/exposition.h"

namespace bloomgrid::tools {

// Metrics that take a question to the cluster. However many scrapes there are, it is asked once at
// a time, and none waits long for the answer. Used on one loop.
class Probe {
 public:
  struct Reading {
    Exposition metrics;
    Instant taken;
  };
  struct Pace {
    Duration patience;  // how long a scrape waits
    // After an answer, the question rests for this many times as long as it took, up to a minute.
    int rest_factor = 0;
  };
  using Ask = std::function<void(Callback<Exposition>)>;

  Probe(Scheduler& loop, Pace pace, Ask ask) : loop_(loop), pace_(pace), ask_(std::move(ask)) {}

  // Calls `done` once latest() is as new as it will be for now.
  void refresh(Callback<Ok> done) {
    const Instant started = loop_.now();
    if (started < rest_until_) return done(Ok{});
    waiting_.push_back(loop_.within(pace_.patience, std::move(done)));
    if (waiting_.size() > 1) return;
    ask_([this, started](Result<Exposition> answer) {
      const Instant now = loop_.now();
      if (answer.ok()) latest_ = {std::move(*answer), now};
      rest_until_ =
          now + std::min<Duration>((now - started) * pace_.rest_factor, std::chrono::minutes(1));
      for (const Callback<Ok>& waiter : std::exchange(waiting_, {})) waiter(Ok{});
    });
  }

  // The last answer that was no failure.
  [[nodiscard]] const std::optional<Reading>& latest() const { return latest_; }

 private:
  Scheduler& loop_;
  const Pace pace_;
  const Ask ask_;
  std::vector<Callback<Ok>> waiting_;  // empty unless the question is out
  std::optional<Reading> latest_;
  Instant rest_until_;
};

}  // namespace bloomgrid::tools
