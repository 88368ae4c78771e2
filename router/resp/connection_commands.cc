#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include "router/resp/command_parts.h"

namespace bloomgrid::router::resp {
namespace {

using Kind = CommandSpec::Kind;
constexpr std::size_t kAny = CommandSpec::kAny;

// The releases whose behaviour this follows. Clients choose their commands by them.
constexpr std::string_view kRedisVersion = "8.8.0";
constexpr std::uint64_t kBloomVersion = 80800;

// The password is a token, which alone decides the role: a user name is ignored.
Role role_for(const Peer& peer, std::string_view password) {
  // To accept one would let its owner believe that it protects something.
  if (peer.tokens->empty()) refuse("ERR AUTH was given, but this server has no password");
  const Role role = peer.tokens->role_of(password);
  if (role == Role::kNone) refuse("WRONGPASS invalid username-password pair or user is disabled.");
  return role;
}

void auth(Peer& peer, Command command, const Done& done) {
  peer.role = role_for(peer, command.back());
  done(write_ok);
}

std::string checked_name(std::string_view name) {
  if (name.size() > limits::kNameBytes)
    refuse(fmt::format("ERR a client's name may have at most {} bytes", limits::kNameBytes));
  return std::string(name);
}

void hello(Peer& peer, Command command, const Done& done) {
  const int version =
      command.size() == 1
          ? static_cast<int>(peer.protocol)
          : parse<int>(command[1], "ERR Protocol version is not an integer or out of range");
  if (version != 2 && version != 3) refuse("NOPROTO unsupported protocol version");
  Role role = peer.role;
  std::string name = peer.name;
  for (std::size_t at = 2; at < command.size(); at += 2) {
    if (is_word(command[at], "auth") && at + 2 < command.size()) {
      role = role_for(peer, command[++at + 1]);
    } else if (is_word(command[at], "setname") && at + 1 < command.size()) {
      name = checked_name(command[at + 1]);
    } else {
      refuse("ERR Syntax error in HELLO option");  // not shown, since it may be a password
    }
  }
  if (role == Role::kNone) {
    refuse(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO "
        "<proto> AUTH <user> <pass> option can be used to authenticate the client and select the "
        "RESP protocol version at the same time");
  }
  peer.role = role;
  peer.name = name;
  peer.protocol = static_cast<Protocol>(version);
  done([&](Reply& it) {
    it.map(7).bulk("server").bulk("redis").bulk("version").bulk(kRedisVersion);
    it.bulk("proto").integer(version).bulk("id").integer(peer.id);
    it.bulk("mode").bulk("standalone").bulk("role").bulk("master");
    it.bulk("modules").array(1).map(2).bulk("name").bulk("bf").bulk("ver").integer(kBloomVersion);
  });
}

void client(Peer& peer, Command command, const Done& done) {
  const auto is = [&](std::string_view word, std::size_t size) {
    return is_word(command[1], word) && command.size() == size;
  };
  if (is("id", 2)) return done([&](Reply& it) { it.integer(peer.id); });
  if (is("getname", 2))
    return done([&](Reply& it) { peer.name.empty() ? it.null() : it.bulk(peer.name); });
  if (is("setname", 3)) {
    peer.name = checked_name(command[2]);
  } else if (!is("setinfo", 4)) {
    refuse_word("subcommand", command[1]);
  }
  done(write_ok);
}

void select(Peer& /*peer*/, Command command, const Done& done) {
  check_database(command[1]);
  done(write_ok);
}

void server_info(Peer& /*peer*/, Command /*command*/, const Done& done) {
  done([](Reply& it) {
    it.bulk(
        fmt::format("# "
                    "Server\r\nredis_version:{}\r\nbloomgrid_version:{}\r\nredis_mode:"
                    "standalone\r\narch_bits:64\r\n\r\n"
                    "# Persistence\r\nloading:0\r\n\r\n# Replication\r\nrole:master\r\n\r\n"
                    "# Modules\r\nmodule:name=bf,ver={}\r\n\r\n# Cluster\r\ncluster_enabled:0\r\n",
                    kRedisVersion, BLOOMGRID_VERSION, kBloomVersion));
  });
}

// How Bloomgrid persists, in Redis's terms.
void config(Peer& /*peer*/, Command command, const Done& done) {
  if (!is_word(command[1], "get")) refuse_word("subcommand", command[1]);
  if (command.size() < 3) refuse_size("config|get");
  std::map<std::string_view, std::string_view> settings = {
      {"appendfsync", "always"}, {"appendonly", "yes"}, {"save", ""}};
  std::erase_if(settings, [&](const auto& setting) {
    return std::ranges::none_of(command.subspan(2),
                                [&](auto pattern) { return matches_glob(pattern, setting.first); });
  });
  done([&](Reply& it) {
    it.map(settings.size());
    for (const auto& [name, value] : settings) it.bulk(name).bulk(value);
  });
}

void ping(Peer& /*peer*/, Command command, const Done& done) {
  done([&](Reply& it) { command.size() == 1 ? it.status("PONG") : it.bulk(command[1]); });
}

constexpr auto kCommands = std::to_array<CommandSpec>({
    {"ping", Role::kRead, 1, 2, ping},
    {"echo", Role::kRead, 2, 2, ping},
    {"hello", Role::kNone, 1, kAny, hello},
    {"auth", Role::kNone, 2, 3, auth},
    {"client", Role::kRead, 2, kAny, client},
    {"select", Role::kRead, 2, 2, select},
    {"info", Role::kRead, 1, kAny, server_info},
    {"config", Role::kRead, 2, kAny, config},
    {"multi", Role::kRead, 1, 1, nullptr, Kind::kMulti},
    {"exec", Role::kRead, 1, 1, nullptr, Kind::kExec},
    {"discard", Role::kRead, 1, 1, nullptr, Kind::kDiscard},
    {"watch", Role::kRead, 2, kAny,
     [](Peer&, Command, const Done&) {
       refuse("ERR WATCH is not supported: transactions are not isolated");
     }},
    {"quit", Role::kNone, 1, kAny, [](Peer&, Command, const Done& done) { done(write_ok); },
     Kind::kClosing},
    // A web page can have a browser send HTTP here, with commands for a body.
    {"post", Role::kNone, 1, kAny, [](Peer&, Command, const Done& done) { done([](Reply&) {}); },
     Kind::kClosing},
    {"host:", Role::kNone, 1, kAny, [](Peer&, Command, const Done& done) { done([](Reply&) {}); },
     Kind::kClosing},
});

}  // namespace

std::span<const CommandSpec> connection_commands() { return kCommands; }

}  // namespace bloomgrid::router::resp
