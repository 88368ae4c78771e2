#include "client/session.h"

#include <thread>

#include "client/credentials.h"
#include "schema/login.h"

namespace bloomgrid::client {
namespace {

using std::chrono::milliseconds;

// The router's own timeout comes first, since it knows the cause.
constexpr auto kGrace = milliseconds(500);
// A router that is waiting for its nodes still answers pings. One that does not is hung.
constexpr auto kPingInterval = milliseconds(500);
constexpr auto kHungRouter = milliseconds(2500);
constexpr auto kLongestPause = milliseconds(500);

Error closed() { return {ErrorCode::kUnavailable, "the client has been closed"}; }

}  // namespace

Session::Session(const ClientOptions& options)
    : timeout_(options.timeout), addresses_(options.servers) {
  if (options.servers.empty()) throw Error(ErrorCode::kInvalid, "no server is given");
  const Duration patience = options.servers.size() > 1 ? kHungRouter : timeout_ + 2 * kGrace;
  const net::Credentials credentials = credentials_of(options);
  for (const std::string& server : options.servers) {
    routers_.push_back(wire::connect(loop_, net::Address::parse(server), patience, credentials));
  }
}

std::shared_ptr<Session> Session::start(const ClientOptions& options) {
  const auto close = [](Session* session) {
    if (!session->loop_.is_this_thread()) return delete session;
    std::thread([session] { delete session; }).detach();
  };
  return {new Session(options), close};
}

Session::~Session() {
  loop_.run_and_wait([this] {
    closed_ = true;
    while (!calls_.empty()) finish(calls_.begin()->first, closed());
  });
  // A call that ends posts the batches that were waiting for it, and Asio queues those only once
  // that task is over.
  loop_.run_and_wait([] {});
  loop_.stop([this] { routers_.clear(); });
}

void Session::refuse_own_thread() const {
  if (!loop_.is_this_thread()) return;
  throw Error(ErrorCode::kInvalid, "a callback may not make a call that waits");
}

void Session::begin(Instant deadline, Send send, Callback<Ok> done) {
  if (closed_) return done(closed());
  const std::uint64_t id = ++calls_made_;
  Call& call = calls_.emplace(id, Call{std::move(send), std::move(done), deadline}).first->second;
  call.timer = loop_.after(deadline + kGrace - loop_.now(), [this, id] {
    const std::optional<Error>& obstacle = calls_.at(id).obstacle;
    finish(id,
           Error(ErrorCode::kUnavailable,
                 std::string("timed out: ") +
                     (obstacle ? obstacle->what()
                               : "the server at " + addresses_[current_] + " does not answer")));
  });
  if (!resend_due_) this->send(id, call);  // else it must not overtake those that wait
  if (routers_.size() > 1 && !std::exchange(pinging_, true)) keep_pinging();
}

void Session::send(std::uint64_t id, Call& call) {
  call.sent = true;
  const auto left = std::chrono::ceil<milliseconds>(call.deadline - loop_.now()).count();
  const Attempt attempt{static_cast<std::uint32_t>(std::clamp<std::int64_t>(left, 0, UINT32_MAX)),
                        call.may_have_acted};
  call.send(*routers_[current_], attempt, [this, id, router = current_](const Status& status) {
    if (!calls_.contains(id)) return;
    if (!status.ok()) return failed(id, router, status.error());
    ever_answered_ = true;
    failures_ = 0;
    finish(id, status);
  });
}

void Session::failed(std::uint64_t id, std::size_t router, const Error& error) {
  Call& call = calls_.at(id);
  // A refusal promises that nothing was applied, which an earlier attempt may make untrue.
  if (error.code() == ErrorCode::kUnauthenticated) {
    return finish(id, call.may_have_acted ? Error(ErrorCode::kUnavailable, error.what()) : error);
  }
  // If no router has ever answered, the address is more likely wrong than the router restarting.
  if (!ever_answered_ && failures_ + 1 >= routers_.size() + (resend_due_ ? 1 : 0)) {
    return finish(id, error);
  }
  call.sent = false;
  call.may_have_acted |= error.code() == ErrorCode::kUnavailable;
  call.obstacle = error;
  if (std::exchange(resend_due_, true)) return;
  if (router == current_ && error.code() != ErrorCode::kOverloaded) {
    current_ = (current_ + 1) % routers_.size();
  }
  loop_.after(loop_.backoff(failures_++, kLongestPause), [this] { resend_all(); });
}

void Session::resend_all() {
  resend_due_ = false;
  for (auto& [id, call] : calls_) {
    if (!call.sent) send(id, call);
  }
}

void Session::keep_pinging() {
  loop_.after(kPingInterval, [this] {
    pinging_ = !calls_.empty();
    if (!pinging_) return;
    routers_[current_]->call<wire::Router, Ok>(
        [](wire::Router::Client& router) { return router.pingRequest().send(); },
        [](auto&) { return Ok{}; }, [](const Status&) {});
    keep_pinging();
  });
}

void Session::finish(std::uint64_t id, const Status& status) {
  const Call call = std::move(calls_.extract(id).mapped());
  loop_.cancel(call.timer);
  if (calls_.empty()) failures_ = 0;
  call.done(status);
}

}  // namespace bloomgrid::client
