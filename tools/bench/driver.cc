#include "tools/bench/driver.h"

#include <bloomgrid/error.h>
#include <sys/prctl.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <thread>
#include <vector>

#include "tools/bench/latencies.h"

namespace bloomgrid::bench {
namespace {

// Checks the answers to the first keys of `request`.
void judge(Request request, std::span<const std::uint8_t> answers, Measurement& tally) {
  const auto positives = std::accumulate(answers.begin(), answers.end(), std::uint64_t{0});
  tally.keys += answers.size();
  if (request.operation == Operation::kAdd) {
    tally.added += answers.size();
    tally.strangers += answers.size();
    tally.false_positives += answers.size() - positives;
    return;
  }
  std::uint64_t members = 0;
  std::uint64_t members_found = 0;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const std::uint64_t member = is_member(request.first + i) ? 1 : 0;
    members += member;
    members_found += member & answers[i];
  }
  if (members_found != members) {
    throw Error(ErrorCode::kDamaged,
                "false negative: the server acknowledged a key, then reported it absent");
  }
  tally.strangers += answers.size() - members;
  tally.false_positives += positives - members;
}

class Driver {
 public:
  Driver(Door& door, const Traffic& traffic, const Pace& pace, const Workload& workload)
      : door_(door),
        depth_(traffic.pipeline),
        pace_(pace),
        workload_(workload),
        lanes_(traffic.connections),
        next_(workload()) {}

  Measurement run(const std::atomic<bool>& interrupted) {
    const Listener listener = [&](Arrival arrival) {
      settle(arrival);
      refill(arrival.connection);
      return in_flight_ > 0 && !pace_.rate && !interrupted;
    };
    start_ = Clock::now();
    refill_all();
    while (in_flight_ > 0 || next_) {
      if (interrupted) throw Error(ErrorCode::kUnavailable, "interrupted");
      if (in_flight_ > 0) {
        door_.receive(listener, next_ && has_room() ? due() : kNever);
      } else {
        std::this_thread::sleep_until(std::min(due(), Clock::now() + kLongestSleep));
      }
      if (pace_.rate) refill_all();
    }
    tally_.elapsed = Clock::now() - start_;
    tally_.p50 = latencies_.quantile(0.5);
    tally_.p99 = latencies_.quantile(0.99);
    return tally_;
  }

 private:
  struct Pending {
    Request unanswered;
    Clock::time_point since;
  };

  // Between looks for an interruption.
  static constexpr auto kLongestSleep = std::chrono::milliseconds(100);

  [[nodiscard]] bool has_room() const { return in_flight_ < depth_ * lanes_.size(); }

  // Of the next request.
  [[nodiscard]] Clock::time_point due() const {
    if (!pace_.rate) return start_;
    const std::chrono::duration<double> after(static_cast<double>(keys_sent_) /
                                              static_cast<double>(*pace_.rate));
    return start_ + std::chrono::duration_cast<Clock::duration>(after);
  }

  // Connections take turns.
  void refill_all() {
    do {
      refill(turn_++ % lanes_.size());
    } while (next_ && has_room() && due() <= Clock::now());
  }

  void refill(std::size_t connection) {
    std::deque<Pending>& lane = lanes_[connection];
    const Clock::time_point now = Clock::now();
    burst_.clear();
    if (pace_.time_limit && keys_sent_ > 0 && now - start_ >= *pace_.time_limit) next_.reset();
    for (; next_ && lane.size() < depth_ && due() <= now; next_ = workload_()) {
      burst_.push_back(*next_);
      lane.push_back({*next_, pace_.rate ? due() : now});
      keys_sent_ += next_->count;
    }
    in_flight_ += burst_.size();
    if (!burst_.empty()) door_.send(connection, burst_);
  }

  void settle(Arrival arrival) {
    std::deque<Pending>& lane = lanes_[arrival.connection];
    const Clock::time_point now = Clock::now();
    for (std::span answers = arrival.answers; !answers.empty();) {
      if (lane.empty()) throw Error(ErrorCode::kDamaged, "the server gave more answers than keys");
      Request& request = lane.front().unanswered;
      const auto count = std::min(request.count, static_cast<std::uint32_t>(answers.size()));
      judge(request, answers.first(count), tally_);
      answers = answers.subspan(count);
      request.first += count;
      request.count -= count;
      if (request.count > 0) break;
      const Clock::duration latency = now - lane.front().since;
      if (tally_.first == Clock::duration::zero()) tally_.first = latency;
      latencies_.record(latency);
      lane.pop_front();
      --in_flight_;
    }
  }

  Door& door_;
  std::size_t depth_;
  Pace pace_;
  const Workload& workload_;
  std::vector<std::deque<Pending>> lanes_;  // by connection, oldest first
  std::optional<Request> next_;
  Clock::time_point start_;
  std::uint64_t keys_sent_ = 0;
  std::size_t turn_ = 0;
  std::size_t in_flight_ = 0;
  std::vector<Request> burst_;
  Latencies latencies_;
  Measurement tally_;
};

}  // namespace

Measurement drive(Door& door, const Traffic& traffic, const Pace& pace, const Workload& workload,
                  const std::atomic<bool>& interrupted) {
  // By default a sleep may end 50 us late, which would count as latency.
  if (pace.rate) prctl(PR_SET_TIMERSLACK, 1);
  return Driver(door, traffic, pace, workload).run(interrupted);
}

}  // namespace bloomgrid::bench
