#include "router/resp/command_parts.h"

namespace bloomgrid::router::resp {
namespace {

// It takes the admin role to replace a filter.
Destination parse_destination(const Peer& peer, std::string_view name, Command options) {
  Destination to{std::string(name)};
  for (auto option = options.begin(); option != options.end(); ++option) {
    // go-redis names the database in every COPY.
    if (is_word(*option, "db") && option + 1 != options.end()) {
      check_database(*++option);
      continue;
    }
    if (!is_word(*option, "replace")) refuse_word("option", *option);
    if (const auto refusal = check_role(peer.role, Role::kAdmin))
      refuse(std::string("NOPERM ") + refusal->what());
    to.replace = true;
  }
  return to;
}

void merge(Peer& peer, Command command, const Done& done) {
  const auto count = parse<std::size_t>(command[2], "ERR bad number of sources");
  if (count > command.size() - 3) refuse_size("bf.merge");
  const Command sources = command.subspan(3, count);
  peer.router.unions.merge({}, {sources.begin(), sources.end()},
                           parse_destination(peer, command[1], command.subspan(3 + count)),
                           kTimeout, [done](const Status& status) {
                             done([&](Reply& it) {
                               // RedisBloom's wording for a full filter would mislead here.
                               if (status.is(ErrorCode::kFull))
                                 return void(it.error(std::string("ERR ") + status.error().what()));
                               status.ok() ? write_ok(it) : void(it.error(status.error()));
                             });
                           });
}

void copy(Peer& peer, Command command, const Done& done) {
  if (command[1] == command[2]) refuse("ERR source and destination objects are the same");
  peer.router.unions.merge(
      {}, {std::string(command[1])}, parse_destination(peer, command[2], command.subspan(3)),
      kTimeout, [done](const Status& status) {
        const bool answered =
            status.ok() || status.is(ErrorCode::kNotFound) || status.is(ErrorCode::kExists);
        done([&](Reply& it) {
          answered ? it.integer(status.ok() ? 1 : 0) : it.error(status.error());
        });
      });
}

void overlap(Peer& peer, Command command, const Done& done) {
  peer.router.unions.overlap(std::string(command[1]), std::string(command[2]), kTimeout,
                             replying<Overlap>(done, [](Reply& it, const Overlap& keys) {
                               it.integer(std::llround(keys.shared));
                             }));
}

constexpr auto kCommands = std::to_array<CommandSpec>({
    {"bf.merge", Role::kWrite, 4, CommandSpec::kAny, merge},
    {"copy", Role::kWrite, 3, CommandSpec::kAny, copy},
    {"bf.overlap", Role::kRead, 3, 3, overlap},
});

}  // namespace

std::span<const CommandSpec> union_commands() { return kCommands; }

}  // namespace bloomgrid::router::resp
