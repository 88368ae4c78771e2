#pragma once

#include <capnp/capability.h>

#include <functional>
#include <memory>
#include <optional>

#include "common/net/address.h"
#include "common/net/loop.h"
#include "common/net/tls.h"

namespace bloomgrid::net {

// Calls one Cap'n Proto server, connecting on first use and again after a failure. Used on one
// loop. Calls arrive in the order they were made. No callback runs inside call(), nor after
// destruction.
class RpcClient {
 public:
  // What logging in gives. Calls go to `service` without waiting for `verdict`.
  struct Entry {
    capnp::Capability::Client service;
    kj::Promise<Status> verdict;
  };
  using LogIn = std::function<Entry(capnp::Capability::Client bootstrap)>;

  // Gives up a connection on which calls wait and none has been answered for `patience`.
  RpcClient(Loop& loop, Address address, Duration patience, Tls tls, LogIn log_in);
  ~RpcClient();

  // `send(server)` sends one request and returns its promise; `read(response)` makes the value.
  // Fails with kUnreachable or kOverloaded if nothing has run, with the login's refusal, with the
  // Error that `read` throws, or else with kUnavailable.
  template <typename Interface, typename T, typename Send, typename Read>
  void call(Send&& send, Read read, Callback<T> done) {
    auto value = std::make_shared<std::optional<Result<T>>>();
    start(
        [&](capnp::Capability::Client& server) -> kj::Promise<void> {
          auto typed = server.castAs<Interface>();
          return send(typed).then([value, read = std::move(read)](auto&& response) mutable {
            *value = attempt([&]() -> T { return read(response); });
          });
        },
        [value, done = std::move(done)](Status sent) {
          done(sent.ok() ? std::move(**value) : Result<T>(sent.error()));
        });
  }

 private:
  using Sender = std::function<kj::Promise<void>(capnp::Capability::Client&)>;
  void start(const Sender& send, Callback<Ok> done);

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace bloomgrid::net
