#pragma once

#include "client/session.h"
#include "schema/convert.h"

namespace bloomgrid::client {

inline constexpr auto kReadNothing = [](auto&) { return Ok{}; };

// Makes a call and waits for it. `fill` may refer to the caller's variables.
template <typename T, typename Fill, typename Read>
T call_and_wait(Session& session, Fill fill, Read read) {
  const auto read_or_throw = [read](auto& response, bool) {
    if (response.hasError()) throw wire::read(response.getError());
    return read(response);
  };
  return session.wait_for<T>([&](Callback<T> done) {
    session.post([=, &session, deadline = session.deadline()] {
      session.call<T>(deadline, fill, read_or_throw, done);
    });
  });
}

}  // namespace bloomgrid::client
