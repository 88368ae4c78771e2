#include "tools/bench/driver.h"

#include <bloomgrid/error.h>

#include <algorithm>
#include <deque>
#include <numeric>
#include <vector>

#include "tools/bench/latencies.h"

namespace bloomgrid::bench {
namespace {

using Clock = std::chrono::steady_clock;

// Checks the answers to the first keys of `request`.
void judge(Request request, std::span<const std::uint8_t> answers, Measurement& tally) {
  const auto positives = std::accumulate(answers.begin(), answers.end(), std::uint64_t{0});
  tally.keys += answers.size();
  if (request.operation == Operation::kAdd) {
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
  Driver(Door& door, const Traffic& traffic, const Workload& workload)
      : door_(door), depth_(traffic.pipeline), workload_(workload), lanes_(traffic.connections) {}

  Measurement run(const std::atomic<bool>& interrupted) {
    const Clock::time_point start = Clock::now();
    for (std::size_t connection = 0; connection < lanes_.size(); ++connection) refill(connection);
    while (in_flight_ > 0) {
      if (interrupted) throw Error(ErrorCode::kUnavailable, "interrupted");
      const Arrival arrival = door_.receive();
      settle(arrival);
      refill(arrival.connection);
    }
    tally_.elapsed = Clock::now() - start;
    tally_.p50 = latencies_.quantile(0.5);
    tally_.p99 = latencies_.quantile(0.99);
    return tally_;
  }

 private:
  struct Pending {
    Request unanswered;
    Clock::time_point sent;
  };

  void refill(std::size_t connection) {
    std::deque<Pending>& lane = lanes_[connection];
    const Clock::time_point now = Clock::now();
    burst_.clear();
    while (lane.size() < depth_) {
      const std::optional<Request> request = workload_();
      if (!request) break;
      burst_.push_back(*request);
      lane.push_back({*request, now});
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
      latencies_.record(now - lane.front().sent);
      lane.pop_front();
      --in_flight_;
    }
  }

  Door& door_;
  std::size_t depth_;
  const Workload& workload_;
  std::vector<std::deque<Pending>> lanes_;  // by connection, oldest first
  std::size_t in_flight_ = 0;
  std::vector<Request> burst_;
  Latencies latencies_;
  Measurement tally_;
};

}  // namespace

Workload sweep(Operation operation, std::uint64_t first, std::uint64_t count, std::uint32_t batch) {
  return [operation, batch, next = first, end = first + count]() mutable -> std::optional<Request> {
    if (next == end) return std::nullopt;
    const auto size = static_cast<std::uint32_t>(std::min<std::uint64_t>(batch, end - next));
    next += size;
    return Request{.operation = operation, .count = size, .first = next - size};
  };
}

Measurement drive(Door& door, const Traffic& traffic, const Workload& workload,
                  const std::atomic<bool>& interrupted) {
  return Driver(door, traffic, workload).run(interrupted);
}

}  // namespace bloomgrid::bench
