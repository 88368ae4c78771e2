#include <fmt/core.h>
#include <fnmatch.h>

#include <boost/algorithm/string/replace.hpp>

#include "common/base/units.h"
#include "router/resp/command_parts.h"

namespace bloomgrid::router::resp {

void refuse_size(std::string_view command) {
  refuse(fmt::format("ERR wrong number of arguments for '{}' command", command));
}

void refuse_word(std::string_view what, std::string_view word) {
  refuse(fmt::format("ERR unknown {} {}", what, quote(word.substr(0, 64))));
}

void refuse_role(const CommandSpec& spec, Role role) {
  if (role == Role::kNone) refuse("NOAUTH Authentication required.");
  refuse(fmt::format("NOPERM User default has no permissions to run the '{}' command", spec.name));
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  // fnmatch would stop at a NUL.
  const auto whole = [](std::string_view bytes) {
    std::string copy(bytes);
    std::ranges::replace(copy, '\0', '\x01');
    return copy;
  };
  // To Redis, only ^ negates a set.
  const std::string escaped = boost::replace_all_copy(whole(pattern), "[!", "[\\!");
  return fnmatch(escaped.c_str(), whole(text).c_str(), 0) == 0;
}

void describe(Peer& peer, std::string_view name, const Done& done,
              const std::function<void(Reply&, const FilterInfo&)>& write,
              const std::function<void(Reply&)>& missing) {
  peer.router.inspector.describe(std::string(name), StatsDepth::kCounters, peer.deadline(),
                                 [=](const Result<FilterInfo>& info) {
                                   missing&& info.is(ErrorCode::kNotFound)
                                       ? done(missing)
                                       : replying<FilterInfo>(done, write)(info);
                                 });
}

const CommandSpec& find_command(Command command) {
  for (const auto table : {filter_commands, keyspace_commands, connection_commands,
                           lifetime_commands, transfer_commands, union_commands}) {
    for (const CommandSpec& spec : table()) {
      if (!is_word(command[0], spec.name)) continue;
      if (command.size() < spec.min_size || command.size() > spec.max_size) refuse_size(spec.name);
      return spec;
    }
  }
  refuse_word("command", command[0]);
}

}  // namespace bloomgrid::router::resp
