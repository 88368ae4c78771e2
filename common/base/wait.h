#pragma once

#include <future>
#include <memory>

#include "common/base/result.h"

namespace bloomgrid {

// Calls `begin(done)`, and blocks until some thread calls `done`. Returns the value that it is
// given, or throws the error.
template <typename T, typename Begin>
T wait_for(Begin begin) {
  const auto promise = std::make_shared<std::promise<Result<T>>>();
  std::future<Result<T>> future = promise->get_future();
  begin([promise](Result<T> result) { promise->set_value(std::move(result)); });
  return std::move(*future.get());
}

}  // namespace bloomgrid
