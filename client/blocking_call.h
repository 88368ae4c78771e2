#pragma once

#include <future>

#include "client/session.h"
#include "schema/convert.h"

namespace bloomgrid::client {

inline constexpr auto kReadNothing = [](auto&) { return Ok{}; };

// Makes a call and waits for it. `fill` may refer to the caller's variables.
template <typename T, typename Fill, typename Read>
T call_and_wait(Session& session, Fill fill, Read read) {
  const auto promise = std::make_shared<std::promise<Result<T>>>();
  const auto read_or_throw = [read](auto& response, bool) {
    if (response.hasError()) throw wire::read(response.getError());
    return read(response);
  };
  session.call<T>(fill, read_or_throw,
                  [promise](Result<T> it) { promise->set_value(std::move(it)); });
  return std::move(*promise->get_future().get());
}

}  // namespace bloomgrid::client
