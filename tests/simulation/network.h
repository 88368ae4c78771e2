#pragma once

#include <array>
#include <list>

#include "cluster/model/node_protocol.h"
#include "tests/simulation/timeline.h"

namespace bloomgrid::sim {

// A machine. Those of nodes are numbered from 0.
using Party = int;
inline constexpr Party kMostNodes = 5;
inline constexpr Party kRouterA = 5;
inline constexpr Party kRouterB = 6;
inline constexpr Party kStore = 7;
inline constexpr Party kParties = 8;
std::string name_of(Party party);

// A set of parties, or of kinds of message.
using Mask = std::uint32_t;
inline constexpr Mask kAll = ~Mask{0};
template <typename... Members>
constexpr Mask only(Members... members) {
  return ((Mask{1} << members) | ...);
}
inline constexpr Mask kNodes = only(kMostNodes) - 1;
inline constexpr Mask kRouters = only(kRouterA, kRouterB);

// A request's kind is its place in NodeRequest.
inline constexpr int kStoreCall = std::variant_size_v<cluster::NodeRequest>;
template <typename... Requests>
Mask kinds() {
  return only(cluster::NodeRequest(Requests{}).index()...);
}

// Stops the messages that match it, requests and replies alike.
struct Barrier {
  enum class Effect { kLose, kHold, kEither };  // what is held goes on when the barrier is lifted
  Mask from = kAll;
  Mask to = kAll;
  Mask requests = kAll;
  Mask replies = kAll;
  Effect effect = Effect::kLose;
};

// Calls between machines, failing as they do over TCP, but in any order.
class Network {
 public:
  using BarrierId = std::uint64_t;
  struct Weather {
    int loss_percent = 0;
    int delay_percent = 0;  // of messages, which take up to `longest_delay`
    Duration longest_delay{};
  };

  explicit Network(Timeline& timeline) : timeline_(timeline) {}

  void attach(Party party, Process& process) { processes_[party] = &process; }
  // Its callers hear of it at once, unless the whole machine has gone `silently`.
  void detach(Party party, bool silently);

  BarrierId raise(const Barrier& barrier);
  void lift(BarrierId barrier);
  void lift_all();
  // How many messages it has stopped.
  [[nodiscard]] int stopped_by(BarrierId barrier) const { return barriers_.at(barrier).stopped; }
  Weather weather;

  // Runs `serve` on the process at `to`, and hands what that replies to `done`.
  template <typename T>
  void call(Party from, Party to, int kind, std::function<void(Callback<T>)> serve,
            Callback<T> done) {
    const auto reply = std::make_shared<std::optional<Result<T>>>();
    start(
        from, to, kind,
        [reply, serve = std::move(serve)](Scheduler::Task send_back) {
          serve([reply, send_back = std::move(send_back)](Result<T> result) {
            *reply = std::move(result);
            send_back();
          });
        },
        [reply, done = std::move(done)](const Status& status) {
          done(status.ok() ? std::move(**reply) : Result<T>(status.error()));
        });
  }

 private:
  struct Call;
  using CallPtr = std::shared_ptr<Call>;
  using Serve = std::function<void(Scheduler::Task send_back)>;
  struct Raised : Barrier {
    int stopped = 0;
    std::vector<CallPtr> held;
  };

  void start(Party from, Party to, int kind, Serve serve, Callback<Ok> done);
  // The call's request, or its reply once it has one.
  void transmit(const CallPtr& call);
  void lose(const CallPtr& call);
  void finish_after(Duration delay, const CallPtr& call, std::optional<ErrorCode> failure);

  Timeline& timeline_;
  std::array<Process*, kParties> processes_{};
  std::array<bool, kParties> silent_{};
  std::map<BarrierId, Raised> barriers_;
  BarrierId barriers_made_ = 0;
  std::list<CallPtr> waiting_;
};

}  // namespace bloomgrid::sim
