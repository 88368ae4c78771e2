#pragma once

#include <ostream>
#include <string>

#include "tests/support/test_server.h"

namespace bloomgrid::test {

// The bytes that a client of one protocol sends, well-behaved or not.
struct Door {
  std::string name;
  std::uint16_t (TestServer::*port)() const;
  // Opens a connection to a server that has no tokens, and gets some reply.
  std::string greeting;
  // Requests whose replies name every filter.
  std::string (*listings)(unsigned count);
  // A request of about that size about the filter "probe", and what its reply contains.
  std::string (*large)(std::size_t bytes);
  std::string large_reply;
  // The start of a request that declares more than is allowed, and what its refusal contains.
  std::string oversized;
  std::string oversized_reply;
  std::size_t idle_bytes = 0;  // the most that an idle connection may cost
};

Door resp_door();
Door rpc_door();
Door http_door();

inline std::ostream& operator<<(std::ostream& out, const Door& door) { return out << door.name; }

}  // namespace bloomgrid::test
