#pragma once

#include <capnp/capability.h>

#include <memory>

#include "common/base/scheduler.h"
#include "common/net/stream.h"

namespace bloomgrid::net {

// Offers one Cap'n Proto capability to every connection.
std::unique_ptr<Server> serve_rpc(Scheduler& scheduler, capnp::Capability::Client bootstrap);

// The bytes of a message that ends a connection, and tells the peer why.
std::string rpc_abort(const char* reason);

// Lets a callback resolve a promise. The callback holds no KJ object, so it may be destroyed on
// any thread, and may outlive the promise.
template <typename T>
class CallbackAdapter {
 public:
  CallbackAdapter(kj::PromiseFulfiller<Result<T>>& fulfiller, Callback<T>& made)
      : fulfiller_(std::make_shared<kj::PromiseFulfiller<Result<T>>*>(&fulfiller)) {
    made = [waiting = std::weak_ptr(fulfiller_)](Result<T> result) {
      if (const auto alive = waiting.lock()) (*alive)->fulfill(std::move(result));
    };
  }

 private:
  std::shared_ptr<kj::PromiseFulfiller<Result<T>>*> fulfiller_;
};

// Calls `start(done)`, and resolves to what `done` is given or to the Error that `start` throws.
template <typename T, typename Start>
kj::Promise<Result<T>> as_promise(Start&& start) {
  Callback<T> done;
  auto promise = kj::newAdaptedPromise<Result<T>, CallbackAdapter<T>>(done);
  // Not within the adapter's constructor, where KJ 1.x would take an exception for fatal.
  try {
    start(std::move(done));
    return promise;
  } catch (const Error& error) {
    return Result<T>(error);
  }
}

}  // namespace bloomgrid::net
