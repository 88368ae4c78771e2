#pragma once

#include "router/core/router.h"
#include "router/resp/parser.h"
#include "router/resp/reply.h"

namespace bloomgrid::router::resp {

// RESP has no way to ask for another.
inline constexpr auto kTimeout = std::chrono::seconds(15);

// What BF.ADD makes of a missing filter, as in RedisBloom.
inline constexpr FilterSpec kDefaultFilter{.capacity = 100, .error_rate = 0.01};

struct CommandSpec {
  // Calls `done` with the encoded reply, possibly at once. The command lives until then. May throw
  // an Error whose message is the reply.
  using Run = void (*)(Router&, Command, std::function<void(std::string)> done);

  std::string_view name;
  std::size_t min_size = 1;  // the name included
  std::size_t max_size = 1;
  Run run = nullptr;
  // Where there is no `run`, the command is "NAME FILTER KEY...", and is batched with its like.
  Operation operation{};
  Reply::Shape shape{};
  bool closes = false;
};

// Throws an Error whose message is the reply, if it is unknown or has the wrong size.
const CommandSpec& find_command(Command command);

}  // namespace bloomgrid::router::resp
