#pragma once

#include <memory>

#include "cluster/model/node_protocol.h"
#include "router/core/meter.h"
#include "tools/monitor/exposition.h"

// Counts of the keys that pass through one loop. Only that loop writes them, so they cost no
// contention; any thread may report them.
namespace bloomgrid::tools {

class Traffic {
 public:
  virtual ~Traffic() = default;
  virtual void report(Exposition& out) const = 0;
};

// Of one operation.
struct alignas(64) CallTally {
  using Counter = std::atomic<std::uint64_t>;
  static constexpr std::size_t kErrorCodes = static_cast<std::size_t>(ErrorCode::kForbidden) + 1;

  void count_error(ErrorCode code);

  LatencyHistogram times;
  Counter keys = 0;
  std::array<Counter, kErrorCodes + 1> errors{};  // the last is for a newer peer's codes
};

class RouterTraffic final : public Traffic, public router::Meter {
 public:
  void record(router::Operation operation, const Answers& answers, Duration taken) override;
  void report(Exposition& out) const override;

 private:
  struct Tally : CallTally {
    Counter hits = 0;
    Counter failed_keys = 0;
  };
  std::array<Tally, 2> tallies_;  // by operation
};

class NodeTraffic final : public Traffic {
 public:
  // `service`, with its calls counted here. Used on `loop`, and for no longer than this lives.
  std::unique_ptr<cluster::NodeLinks> meter(Scheduler& loop,
                                            std::unique_ptr<cluster::NodeLinks> service);
  void report(Exposition& out) const override;

 private:
  class Metered;
  CallTally lookups_;
  CallTally adds_;
  CallTally replications_;
};

}  // namespace bloomgrid::tools
