#pragma once

#include <bloomgrid/client.h>

#include <map>

#include "common/base/wait.h"
#include "common/net/rpc_client.h"
#include "schema/router.capnp.h"

namespace bloomgrid::client {

// A thread, and through it a connection to one of several routers. A call whose connection fails
// is sent again, to the next router, until its timeout. Thread-safe.
class Session {
 public:
  // Throws kInvalid for an address that is not HOST:PORT, or credentials that are unfit for it.
  // Once its last owner has gone, which may be on its own thread, the calls that are under way
  // fail.
  static std::shared_ptr<Session> start(const ClientOptions& options);

  [[nodiscard]] Instant now() const { return loop_.now(); }
  // Of a call that is made now.
  [[nodiscard]] Instant deadline() const { return now() + timeout_; }
  void post(Scheduler::Task task) { loop_.post(std::move(task)); }

  // As in wait.h. Throws kInvalid on the session's thread, where the wait would be for ever.
  template <typename T, typename Begin>
  T wait_for(Begin begin) {
    refuse_own_thread();
    return bloomgrid::wait_for<T>(std::move(begin));
  }

  // Only on the session's thread. `fill(router)` makes the request, less its timeout, and
  // `read(response, resent)` the value; `resent` says that an earlier attempt may have acted.
  template <typename T, typename Fill, typename Read>
  void call(Instant deadline, Fill fill, Read read, Callback<T> done) {
    const auto value = std::make_shared<std::optional<Result<T>>>();
    const auto send = [=](net::RpcClient& client, const Attempt& attempt, Callback<Ok> sent) {
      client.call<wire::Router>(
          [&](wire::Router::Client& router) {
            auto request = fill(router);
            request.setTimeoutMillis(attempt.timeout_millis);
            return request.send();
          },
          [value, read, resent = attempt.resent](auto& response) {
            *value = bloomgrid::attempt([&]() -> T { return read(response, resent); });
            return (*value)->is(ErrorCode::kOverloaded) ? throw Error((*value)->error()) : Ok{};
          },
          std::move(sent));
    };
    begin(deadline, send, [value, done = std::move(done)](const Status& status) {
      done(status.ok() ? std::move(**value) : Result<T>(status.error()));
    });
  }

 private:
  struct Attempt {
    std::uint32_t timeout_millis = 0;
    bool resent = false;
  };
  using Send = std::function<void(net::RpcClient&, const Attempt&, Callback<Ok>)>;
  struct Call {
    Send send;
    Callback<Ok> done;
    Instant deadline;
    Scheduler::TimerId timer;
    bool sent = false;
    bool may_have_acted = false;
    std::optional<Error> obstacle;
  };

  explicit Session(const ClientOptions& options);
  ~Session();

  void refuse_own_thread() const;
  void begin(Instant deadline, Send send, Callback<Ok> done);
  void send(std::uint64_t id, Call& call);
  void failed(std::uint64_t id, std::size_t router, const Error& error);
  void resend_all();
  void keep_pinging();
  void finish(std::uint64_t id, const Status& status);

  const std::chrono::milliseconds timeout_;
  const std::vector<std::string> addresses_;
  net::Loop loop_;
  // All that follows is used on the loop.
  std::vector<std::unique_ptr<net::RpcClient>> routers_;
  std::size_t current_ = 0;
  std::map<std::uint64_t, Call> calls_;
  std::uint64_t calls_made_ = 0;
  unsigned failures_ = 0;  // rounds of resending since the last answer
  bool ever_answered_ = false;
  bool resend_due_ = false;
  bool pinging_ = false;
  bool closed_ = false;
};

}  // namespace bloomgrid::client
