#include <bloomgrid/limits.h>

#include "common/base/gather.h"
#include "router/resp/command_parts.h"

namespace bloomgrid::router::resp {
namespace {

using std::chrono::milliseconds;

// Replies with the number that `act(binding, reply)` yields, or with `if_missing`.
template <typename Act>
void with_filter(Peer& peer, std::string_view name, const Done& done, std::int64_t if_missing,
                 Act act) {
  const Callback<std::int64_t> reply = [done, if_missing](const Result<std::int64_t>& number) {
    replying<std::int64_t>(done, [](Reply& it, std::int64_t value) { it.signed_integer(value); })(
        number.is(ErrorCode::kNotFound) ? if_missing : number);
  };
  peer.router.names.find_fresh(
      std::string(name), peer.deadline(),
      or_fail<BindingPtr>(reply, [=](const BindingPtr& binding) { act(*binding, reply); }));
}

Callback<Ok> then_one(const Callback<std::int64_t>& reply) {
  return or_fail<Ok>(reply, [reply](Ok) { reply(1); });
}

template <bool kReplace>
void rename(Peer& peer, Command command, const Done& done) {
  const Callback<Ok> reply = [=](const Status& status) {
    done([&](Reply& it) {
      if (status.is(ErrorCode::kNotFound)) return void(it.error("ERR no such key"));
      if (!status.ok() && !status.is(ErrorCode::kExists)) return void(it.error(status.error()));
      kReplace ? write_ok(it) : void(it.integer(status.ok() && command[1] != command[2] ? 1 : 0));
    });
  };
  peer.router.names.find_fresh(
      std::string(command[1]), peer.deadline(),
      or_fail<BindingPtr>(reply, [=, &peer](const BindingPtr& binding) {
        peer.router.names.rename({binding->name, binding->id, std::string(command[2]), kReplace},
                                 peer.deadline(), reply);
      }));
}

// EXPIRE's options.
struct Condition {
  // No expiry counts as the latest of all.
  [[nodiscard]] bool holds(const cluster::Binding& filter, WallTime wanted) const {
    const WallTime present = filter.expires_at.value_or(WallTime::max());
    return !(filter.expires_at ? nx : xx) && (!gt || wanted > present) && (!lt || wanted < present);
  }

  bool nx = false;
  bool xx = false;
  bool gt = false;
  bool lt = false;
};

Condition parse_condition(Command options) {
  Condition it;
  for (const std::string_view option : options) {
    if (is_word(option, "nx")) {
      it.nx = true;
    } else if (is_word(option, "xx")) {
      it.xx = true;
    } else if (is_word(option, "gt")) {
      it.gt = true;
    } else if (is_word(option, "lt")) {
      it.lt = true;
    } else {
      refuse_word("option", option);
    }
  }
  if (it.nx && (it.xx || it.gt || it.lt))
    refuse("ERR NX and XX, GT or LT options at the same time are not compatible");
  if (it.gt && it.lt) refuse("ERR GT and LT options at the same time are not compatible");
  return it;
}

// The condition is judged again inside the change, which another client's may come before.
void expire_if(Peer& peer, const cluster::Binding& filter, Condition condition,
               milliseconds lifetime, const Callback<std::int64_t>& reply) {
  if (!condition.holds(filter, peer.router.scheduler.wall_time() + lifetime)) return reply(0);
  const auto held = std::make_shared<bool>();
  const auto change = [=](cluster::Binding& binding, WallTime now) {
    *held = condition.holds(binding, now + lifetime);
    if (*held) binding.expires_at = now + lifetime;
  };
  const auto changed = [=, &peer, name = filter.name, id = filter.id](Ok) {
    if (!*held || lifetime.count() > 0) return reply(*held ? 1 : 0);
    peer.router.names.drop(name, id, peer.deadline(), then_one(reply));
  };
  peer.router.names.amend(filter.name, filter.id, change, peer.deadline(),
                          or_fail<Ok>(reply, changed));
}

template <std::int64_t kMillisPerUnit>
void expire(Peer& peer, Command command, const Done& done) {
  const Condition condition = parse_condition(command.subspan(3));
  const std::int64_t units = parse_integer(command[2]);
  if (units > limits::kDuration.count() / kMillisPerUnit)
    refuse("ERR invalid expire time: the most is a century");
  const milliseconds lifetime(std::max<std::int64_t>(units, 0) * kMillisPerUnit);
  with_filter(peer, command[1], done, 0,
              [=, &peer](const cluster::Binding& filter, const auto& reply) {
                expire_if(peer, filter, condition, lifetime, reply);
              });
}

void persist(Peer& peer, Command command, const Done& done) {
  with_filter(peer, command[1], done, 0,
              [&peer](const cluster::Binding& filter, const auto& reply) {
                if (!filter.expires_at) return reply(0);
                peer.router.names.expire(filter.name, filter.id, std::nullopt, peer.deadline(),
                                         then_one(reply));
              });
}

template <std::int64_t kMillisPerUnit>
void time_to_live(Peer& peer, Command command, const Done& done) {
  with_filter(peer, command[1], done, -2,
              [&peer](const cluster::Binding& filter, const auto& reply) {
                const cluster::Lifetime left = filter.time_left(peer.router.scheduler.wall_time());
                reply(left ? (left->count() + kMillisPerUnit / 2) / kMillisPerUnit : -1);
              });
}

constexpr auto kCommands = std::to_array<CommandSpec>({
    {"rename", Role::kAdmin, 3, 3, rename<true>},
    {"renamenx", Role::kAdmin, 3, 3, rename<false>},
    {"expire", Role::kAdmin, 3, CommandSpec::kAny, expire<1000>},
    {"pexpire", Role::kAdmin, 3, CommandSpec::kAny, expire<1>},
    {"persist", Role::kAdmin, 2, 2, persist},
    {"ttl", Role::kRead, 2, 2, time_to_live<1000>},
    {"pttl", Role::kRead, 2, 2, time_to_live<1>},
});

}  // namespace

std::span<const CommandSpec> lifetime_commands() { return kCommands; }

}  // namespace bloomgrid::router::resp
