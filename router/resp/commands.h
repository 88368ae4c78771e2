#pragma once

#include "common/base/access.h"
#include "router/core/router.h"
#include "router/resp/parser.h"
#include "router/resp/reply.h"

namespace bloomgrid::router::resp {

// RESP has no way to ask for another.
inline constexpr auto kTimeout = std::chrono::seconds(15);

// What BF.ADD makes of a missing filter, as in RedisBloom.
inline constexpr FilterSpec kDefaultFilter{.capacity = 100, .error_rate = 0.01};

// What commands know of their connection.
struct Peer {
  [[nodiscard]] Instant deadline() const { return router.scheduler.now() + kTimeout; }

  Router& router;
  std::uint64_t id = 0;
  Protocol protocol = Protocol::kResp2;
  std::string name;
  const Tokens* tokens = nullptr;
  Role role = Role::kNone;
};

// Takes what writes a command's reply.
using Done = std::function<void(const std::function<void(Reply&)>&)>;

struct CommandSpec {
  enum class Kind {
    kPlain,
    kKeys,     // "NAME FILTER KEY...", which has no `run` and is batched with its like
    kCreate,   // "NAME FILTER ...", which needs the command only until `run` returns
    kClosing,  // the connection ends after it
    kMulti,    // these three are the connection's own, and have no `run`
    kExec,
    kDiscard,
  };
  static constexpr std::size_t kAny = SIZE_MAX;

  std::string_view name;
  Role role = Role::kAdmin;  // the least that may run it
  std::size_t min_size = 1;  // the name included
  std::size_t max_size = 1;
  // Calls `done` once, possibly at once; the command and the peer live until then. Or, before that,
  // throws an Error whose message is the reply.
  void (*run)(Peer&, Command, const Done& done) = nullptr;
  Kind kind = Kind::kPlain;
  Operation operation{};
  Reply::Shape shape{};
};

// Throws an Error whose message is the reply, if it is unknown or has the wrong size.
const CommandSpec& find_command(Command command);
// Throws an Error whose message is the reply, which is for a role below the command's.
[[noreturn]] void refuse_role(const CommandSpec& spec, Role role);

}  // namespace bloomgrid::router::resp
