#include "common/base/gather.h"
#include "router/resp/command_parts.h"

namespace bloomgrid::router::resp {
namespace {

using NameList = std::vector<std::string>;
constexpr std::size_t kAny = CommandSpec::kAny;
constexpr std::string_view kType = "MBbloom--";

// Goes through names one at a time, dropping each filter if asked, and counts those that exist.
struct Sweep : std::enable_shared_from_this<Sweep> {
  Sweep(Peer& from, NameList all, bool dropping, Callback<std::uint64_t> callback)
      : peer(from), names(std::move(all)), drops(dropping), done(std::move(callback)) {}

  void visit(std::size_t index, std::uint64_t found) {
    if (index == names.size()) return done(found);
    const auto next = [index, self = shared_from_this()](std::uint64_t count) {
      self->visit(index + 1, count);
    };
    peer.router.names.find_fresh(
        names[index], peer.deadline(), [=, this](const Result<BindingPtr>& binding) {
          if (binding.is(ErrorCode::kNotFound)) return next(found);
          if (!binding.ok()) return done(binding.error());
          if (!drops) return next(found + 1);
          peer.router.names.drop(names[index], (*binding)->id, peer.deadline(),
                                 or_fail<Ok>(done, [=](Ok) { next(found + 1); }));
        });
  }

  Peer& peer;
  const NameList names;
  const bool drops;
  const Callback<std::uint64_t> done;
};

template <bool kDrop>
void count_or_drop(Peer& peer, Command command, const Done& done) {
  const auto reply =
      replying<std::uint64_t>(done, [](Reply& it, std::uint64_t count) { it.integer(count); });
  std::make_shared<Sweep>(peer, NameList(command.begin() + 1, command.end()), kDrop, reply)
      ->visit(0, 0);
}

void flush(Peer& peer, Command command, const Done& done) {
  if (command.size() == 2 && !is_word(command[1], "sync") && !is_word(command[1], "async"))
    refuse_word("option", command[1]);
  const auto reply = replying<std::uint64_t>(done, [](Reply& it, std::uint64_t) { write_ok(it); });
  peer.router.names.list(or_fail<NameList>(reply, [&peer, reply](NameList names) {
    std::make_shared<Sweep>(peer, std::move(names), true, reply)->visit(0, 0);
  }));
}

void write_matches(Reply& reply, NameList names, std::string_view pattern) {
  std::erase_if(names, [&](const std::string& name) { return !matches_glob(pattern, name); });
  reply.array(names.size());
  for (const std::string& name : names) reply.bulk(name);
}

void keys(Peer& peer, Command command, const Done& done) {
  peer.router.names.list(replying<NameList>(
      done, [command](Reply& it, const NameList& names) { write_matches(it, names, command[1]); }));
}

// COUNT is only a hint in Redis too. The first page holds every name, and ends the scan.
void scan(Peer& peer, Command command, const Done& done) {
  parse<std::uint64_t>(command[1], "ERR invalid cursor");
  if (command.size() % 2 != 0) refuse("ERR syntax error");
  std::string_view pattern = "*";
  bool filters_wanted = true;
  for (Command option = command.subspan(2); !option.empty(); option = option.subspan(2)) {
    if (is_word(option[0], "match")) {
      pattern = option[1];
    } else if (is_word(option[0], "type")) {
      filters_wanted = is_word(option[1], "mbbloom--");
    } else if (!is_word(option[0], "count")) {
      refuse_word("option", option[0]);
    } else if (parse_integer(option[1]) < 1) {
      refuse("ERR syntax error");
    }
  }
  peer.router.names.list(replying<NameList>(done, [=](Reply& it, const NameList& names) {
    write_matches(it.array(2).bulk("0"), filters_wanted ? names : NameList(), pattern);
  }));
}

void size(Peer& peer, Command /*command*/, const Done& done) {
  peer.router.names.list(
      replying<NameList>(done, [](Reply& it, const NameList& names) { it.integer(names.size()); }));
}

void type(Peer& peer, Command command, const Done& done) {
  describe(
      peer, command[1], done, [](Reply& it, const FilterInfo&) { it.status(kType); },
      [](Reply& it) { it.status("none"); });
}

void memory(Peer& peer, Command command, const Done& done) {
  if (!is_word(command[1], "usage")) refuse_word("subcommand", command[1]);
  if (command.size() != 3 && command.size() != 5) refuse_size("memory|usage");
  if (command.size() == 5 && (!is_word(command[3], "samples") || parse_integer(command[4]) < 0))
    refuse("ERR syntax error");
  describe(
      peer, command[2], done, [](Reply& it, const FilterInfo& info) { it.integer(info.bits / 8); },
      &Reply::null);
}

constexpr auto kCommands = std::to_array<CommandSpec>({
    {"del", Role::kAdmin, 2, kAny, count_or_drop<true>},
    {"unlink", Role::kAdmin, 2, kAny, count_or_drop<true>},
    {"exists", Role::kRead, 2, kAny, count_or_drop<false>},
    {"flushdb", Role::kAdmin, 1, 2, flush},
    {"flushall", Role::kAdmin, 1, 2, flush},
    {"keys", Role::kRead, 2, 2, keys},
    {"scan", Role::kRead, 2, kAny, scan},
    {"dbsize", Role::kRead, 1, 1, size},
    {"type", Role::kRead, 2, 2, type},
    {"memory", Role::kRead, 2, kAny, memory},
});

}  // namespace

std::span<const CommandSpec> keyspace_commands() { return kCommands; }

}  // namespace bloomgrid::router::resp
