#pragma once

#include <random>

#include "client/session.h"
#include "schema/convert.h"

namespace bloomgrid::client {

inline constexpr auto kReadNothing = [](auto&) { return Ok{}; };

// By which a router knows a call that is resent.
inline std::uint64_t new_request_id() {
  std::random_device entropy;
  return std::uniform_int_distribution<std::uint64_t>(1)(entropy);
}

// Makes a call and waits for it. `fill` may refer to the caller's variables.
template <typename T, typename Fill, typename Read>
T call_and_wait(Session& session, Fill fill, Read read, Duration extra_time = {}) {
  const auto read_or_throw = [read](auto& response, bool) {
    if (response.hasError()) throw wire::read(response.getError());
    return read(response);
  };
  return session.wait_for<T>([&](Callback<T> done) {
    session.post([=, &session, deadline = session.deadline() + extra_time] {
      session.call<T>(deadline, fill, read_or_throw, done);
    });
  });
}

}  // namespace bloomgrid::client
