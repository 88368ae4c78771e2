#include "tests/simulation/network.h"

namespace bloomgrid::sim {
namespace {

// After which a caller gives up its connection, as the real links do.
Duration patience_for(int kind) {
  static const Mask control = kinds<cluster::Heartbeat, cluster::Poll, cluster::GetMap>();
  if (kind == kStoreCall) return 2s;
  return (only(kind) & control) != 0 ? 5s : 30s;
}

std::string names_of(Mask parties) {
  if (parties == kAll) return " all";
  std::string names;
  for (Party party = 0; party < kParties; ++party) {
    if ((parties & only(party)) != 0) names += " " + name_of(party);
  }
  return names;
}

}  // namespace

std::string name_of(Party party) {
  if (party == kStore) return "store";
  if (party < kMostNodes) return fmt::format("node{}", party);
  return party == kRouterA ? "routerA" : "routerB";
}

struct Network::Call {
  Party from;
  Party to;
  int kind;
  Process* caller;
  Process* callee;  // a message never reaches a later run of the program
  Serve serve;
  Callback<Ok> done;
  bool replied = false;
  Scheduler::TimerId give_up;
  std::list<CallPtr>::iterator place;
};

void Network::detach(Party party, bool silently) {
  const Process* process = std::exchange(processes_[party], nullptr);
  silent_[party] = silently;
  std::erase_if(waiting_, [&](const CallPtr& call) { return call->caller == process; });
  for (const CallPtr& call : waiting_) {
    if (call->callee != process || call->replied) continue;
    finish_after(silently ? timeline_.between(1s, 30s) : 1ms, call, ErrorCode::kUnavailable);
  }
}

Network::BarrierId Network::raise(const Barrier& barrier) {
  barriers_[++barriers_made_] = {barrier};
  timeline_.note("barrier {} from{} to{}, for kinds {:x}/{:x}", barriers_made_,
                 names_of(barrier.from), names_of(barrier.to), barrier.requests, barrier.replies);
  return barriers_made_;
}

void Network::lift(BarrierId barrier) {
  const auto lifted = barriers_.extract(barrier);
  if (!lifted) return;
  timeline_.note("barrier {} is lifted", barrier);
  for (const CallPtr& call : lifted.mapped().held) transmit(call);
}

void Network::lift_all() {
  while (!barriers_.empty()) lift(barriers_.begin()->first);
}

void Network::start(Party from, Party to, int kind, Serve serve, Callback<Ok> done) {
  const auto call = std::make_shared<Call>(
      Call{from, to, kind, processes_[from], processes_[to], std::move(serve), std::move(done)});
  call->place = waiting_.insert(waiting_.end(), call);
  if (call->callee == nullptr) {
    return finish_after(silent_[to] ? 1s : 200us, call, ErrorCode::kUnreachable);
  }
  call->give_up = call->caller->after(
      patience_for(kind), [this, call] { finish_after(0s, call, ErrorCode::kUnavailable); });
  transmit(call);
}

void Network::transmit(const CallPtr& call) {
  const Mask from = only(call->replied ? call->to : call->from);
  const Mask to = only(call->replied ? call->from : call->to);
  for (auto& [id, barrier] : barriers_) {
    const Mask kinds = call->replied ? barrier.replies : barrier.requests;
    if ((barrier.from & from) == 0 || (barrier.to & to) == 0 || (kinds & only(call->kind)) == 0) {
      continue;
    }
    ++barrier.stopped;
    const bool held = barrier.effect == Barrier::Effect::kHold ||
                      (barrier.effect == Barrier::Effect::kEither && timeline_.percent(50));
    return held ? barrier.held.push_back(call) : lose(call);
  }
  if (timeline_.percent(weather.loss_percent)) return lose(call);

  const bool slow = timeline_.percent(weather.delay_percent);
  const Duration delay = timeline_.between(100us, slow ? weather.longest_delay : 1ms);
  if (call->replied) return finish_after(delay, call, std::nullopt);
  call->callee->after(delay, [this, call] {
    std::exchange(call->serve, nullptr)([this, call] {
      call->replied = true;
      transmit(call);
    });
  });
}

// The connection is reset, or else stays silent until the caller gives up.
void Network::lose(const CallPtr& call) {
  if (timeline_.percent(30)) return;
  finish_after(timeline_.between(10ms, 1s), call, ErrorCode::kUnavailable);
}

void Network::finish_after(Duration delay, const CallPtr& call, std::optional<ErrorCode> failure) {
  call->caller->after(delay, [this, call, failure] {
    if (!call->done) return;
    call->caller->cancel(call->give_up);
    waiting_.erase(call->place);
    std::exchange(call->done, nullptr)(failure ? Status(Error(*failure, "no connection")) : Ok{});
  });
}

}  // namespace bloomgrid::sim
