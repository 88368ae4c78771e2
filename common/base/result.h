#pragma once

#include <bloomgrid/error.h>

#include <functional>
#include <utility>
#include <variant>

namespace bloomgrid {

// Synchronous code throws Error. Asynchronous code hands its callback one of these.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  [[nodiscard]] bool ok() const { return state_.index() == 0; }
  [[nodiscard]] bool is(ErrorCode code) const { return !ok() && error().code() == code; }
  [[nodiscard]] const Error& error() const { return std::get<1>(state_); }

  // These throw the error, if that is what it holds.
  T& operator*() { return ok() ? std::get<0>(state_) : throw Error(error()); }
  const T& operator*() const { return ok() ? std::get<0>(state_) : throw Error(error()); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Error> state_;
};

// The value of a success that has nothing more to say.
struct Ok {};
using Status = Result<Ok>;

// Called exactly once, unless its event loop stops first.
template <typename T>
using Callback = std::function<void(Result<T>)>;

// Runs `work`, turning an Error that it throws into a value.
template <typename Work>
auto attempt(Work&& work) -> Result<decltype(work())> {
  try {
    return work();
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace bloomgrid
