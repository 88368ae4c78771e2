#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "common/base/result.h"

namespace bloomgrid {

// Waits, on one thread, for any number of calls. Make a branch() for each, then finish().
class Gather {
 public:
  // A callback that hands a success to `on_value` and remembers the first failure.
  template <typename T, typename OnValue>
  Callback<T> branch(OnValue on_value) {
    ++state_->waiting;
    return [state = state_, on_value = std::move(on_value)](Result<T> result) mutable {
      if (result.ok()) {
        on_value(std::move(*result));
      } else if (!state->error) {
        state->error = result.error();
      }
      state->arrive();
    };
  }

  template <typename T>
  Callback<T> branch() {
    return branch<T>([](const T&) {});
  }

  // Calls `done` once every branch has been called.
  void finish(Callback<Ok> done) {
    state_->done = std::move(done);
    state_->arrive();
  }

 private:
  struct State {
    void arrive() {
      if (--waiting == 0) std::exchange(done, nullptr)(error ? Status(*error) : Status(Ok{}));
    }
    std::size_t waiting = 1;
    std::optional<Error> error;
    Callback<Ok> done;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// A callback that hands a failure straight to `done`, and a success to `next(value)`.
template <typename T, typename U, typename Next>
Callback<T> or_fail(Callback<U> done, Next next) {
  return [done = std::move(done), next = std::move(next)](Result<T> result) mutable {
    if (!result.ok()) return done(result.error());
    next(std::move(*result));
  };
}

// The same, for a `next` that may throw an Error in place of calling `done`.
template <typename T, typename U, typename Next>
Callback<T> or_catch(Callback<U> done, Next next) {
  return [done = std::move(done), next = std::move(next)](Result<T> result) mutable {
    try {
      next(std::move(*result));
    } catch (const Error& error) {
      done(error);
    }
  };
}

}  // namespace bloomgrid
