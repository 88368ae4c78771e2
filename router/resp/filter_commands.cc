#include <fmt/core.h>

#include "common/base/gather.h"
#include "router/resp/command_parts.h"

namespace bloomgrid::router::resp {
namespace {

using Kind = CommandSpec::Kind;
constexpr std::size_t kAny = CommandSpec::kAny;

std::uint64_t parse_window(std::string_view seconds) {
  const auto value = parse<std::uint32_t>(seconds, "ERR bad window");
  if (value == 0) refuse("ERR bad window");
  return std::uint64_t{value} * 1000;
}

void parse_options(Command options, FilterSpec& spec) {
  bool fixed = false;
  std::optional<std::int64_t> expansion;
  for (auto option = options.begin(); option != options.end(); ++option) {
    if (is_word(*option, "nonscaling")) {
      fixed = true;
    } else if (is_word(*option, "window")) {
      spec.window_millis = parse_window(++option == options.end() ? "" : *option);
    } else if (!is_word(*option, "expansion")) {
      refuse_word("option", *option);
    } else if (++option == options.end()) {
      refuse("ERR no expansion");
    } else {
      expansion = parse<std::int64_t>(*option, "ERR bad expansion");
    }
  }
  if (expansion && (*expansion < 0 || *expansion > kMaxExpansion)) {
    refuse(fmt::format("ERR expansion must be in the range [0, {}]", kMaxExpansion));
  }
  if (fixed && expansion > 0) refuse("Nonscaling filters cannot expand");
  spec.expansion = static_cast<std::uint32_t>(expansion.value_or(fixed ? 0 : spec.expansion));
}

void reserve(Peer& peer, Command command, const Done& done) {
  const auto rate = parse<double>(command[2], "ERR bad error rate");
  if (rate <= 0 || rate >= 1) refuse("ERR error rate must be in the range (0.000000, 1.000000)");
  const auto capacity = parse<std::int64_t>(command[3], "ERR bad capacity");
  if (capacity < 1) refuse(fmt::format("ERR capacity must be in the range [1, {}]", INT64_MAX));
  FilterSpec spec{.capacity = static_cast<std::uint64_t>(capacity), .error_rate = rate};
  parse_options(command.subspan(4), spec);
  peer.router.names.create(
      std::string(command[1]), {}, spec, peer.deadline(),
      replying<BindingPtr>(done, [](Reply& it, const auto&) { write_ok(it); }));
}

struct Insertion {
  FilterSpec spec = kDefaultFilter;
  bool may_create = true;
  Command keys;
};

// Its refusals are worded unlike BF.RESERVE's, as in RedisBloom.
Insertion parse_insertion(Command words) {
  const auto take = [&] {
    if (words.size() < 2) refuse_size("bf.insert");  // a key must follow
    return std::exchange(words, words.subspan(1)).front();
  };
  Insertion insertion;
  FilterSpec& spec = insertion.spec;
  bool fixed = false;
  for (std::string_view option = take(); !is_word(option, "items"); option = take()) {
    if (is_word(option, "capacity")) {
      spec.capacity = parse<std::uint64_t>(take(), "Bad capacity");
      if (spec.capacity == 0) refuse("Bad capacity");
    } else if (is_word(option, "error")) {
      spec.error_rate = parse<double>(take(), "Bad error rate");
      if (spec.error_rate <= 0 || spec.error_rate >= 1) refuse("Bad error rate");
    } else if (is_word(option, "expansion")) {
      spec.expansion = parse<std::uint32_t>(take(), "Bad expansion");
      if (spec.expansion > kMaxExpansion) refuse("Bad expansion");
    } else if (is_word(option, "window")) {
      spec.window_millis = parse_window(take());
    } else if (is_word(option, "nocreate")) {
      insertion.may_create = false;
    } else if (is_word(option, "nonscaling")) {
      fixed = true;
    } else {
      refuse("Unknown argument received");
    }
  }
  if (fixed) spec.expansion = 0;
  insertion.keys = words;
  return insertion;
}

void insert(Peer& peer, Command command, const Done& done) {
  const Insertion insertion = parse_insertion(command.subspan(2));
  const Callback<Answers> reply = replying<Answers>(done, [](Reply& it, const Answers& answers) {
    it.answers(answers.keys, answers.error, Reply::Shape::kArray);
  });
  // If the filter turns out to be gone, or replaced, the router has found that out by now.
  const auto answered = [=, &peer](Answers answers) {
    const auto is = [&](ErrorCode code) { return answers.error && answers.error->code() == code; };
    is(ErrorCode::kNotFound) || is(ErrorCode::kStale) ? insert(peer, command, done)
                                                      : reply(std::move(answers));
  };
  const auto add = [=, &peer](const BindingPtr& binding) {
    if (binding->hashing.function == HashFunction::kCustom)
      return reply(needs_custom_hash(binding->hashing));
    Batch batch{Operation::kAdd, binding->name, binding->hashing,
                std::vector<Digest>(insertion.keys.size()), peer.deadline()};
    hash_keys(insertion.keys, batch.hashing, batch.digests);
    peer.router.keys.submit(std::move(batch), answered);
  };
  peer.router.names.find(std::string(command[1]), insertion.may_create ? &insertion.spec : nullptr,
                         peer.deadline(), or_fail<BindingPtr>(reply, add));
}

void cardinality(Peer& peer, Command command, const Done& done) {
  describe(
      peer, command[1], done, [](Reply& it, const FilterInfo& info) { it.integer(info.inserted); },
      [](Reply& it) { it.integer(0); });
}

void write_info(Reply& reply, const FilterInfo& info, Command selector) {
  struct Field {
    std::string_view selector;
    std::string_view title;
    std::optional<std::uint64_t> value;
  };
  std::vector<Field> fields{
      {"capacity", "Capacity", info.current_capacity},
      {"size", "Size", info.bits / 8},
      {"filters", "Number of filters", info.layers},
      {"items", "Number of items inserted", info.inserted},
      {"expansion", "Expansion rate",
       info.spec.expansion == 0 ? std::nullopt : std::optional(info.spec.expansion)},
  };
  std::erase_if(fields, [&](const Field& it) {
    return !selector.empty() && !is_word(selector[0], it.selector);
  });
  if (fields.empty()) return void(reply.error("Invalid information value"));
  const bool titled = selector.empty() || reply.has_maps();
  titled ? reply.map(fields.size()) : reply.array(1);
  for (const Field& field : fields) {
    if (titled) reply.status(field.title);
    field.value ? reply.integer(*field.value) : reply.null();
  }
}

void info(Peer& peer, Command command, const Done& done) {
  describe(peer, command[1], done, [command](Reply& it, const FilterInfo& found) {
    write_info(it, found, command.subspan(2));
  });
}

// RedisBloom has a line for each layer. Here partitions grow apart, so one line sums them up.
void debug(Peer& peer, Command command, const Done& done) {
  describe(peer, command[1], done, [](Reply& reply, const FilterInfo& it) {
    reply.array(2).bulk(fmt::format("size:{}", it.inserted));
    reply.bulk(fmt::format("bytes:{} bits:{} hashes:{} hashwidth:64 capacity:{} size:{} ratio:{:g}",
                           it.bits / 8, it.bits, it.hashes, it.current_capacity, it.inserted,
                           it.spec.error_rate));
  });
}

constexpr auto kCommands = std::to_array<CommandSpec>({
    {"bf.exists", Role::kRead, 3, 3, nullptr, Kind::kKeys, Operation::kLookup,
     Reply::Shape::kSingle},
    {"bf.add", Role::kWrite, 3, 3, nullptr, Kind::kKeys, Operation::kAdd, Reply::Shape::kSingle},
    {"bf.mexists", Role::kRead, 3, kAny, nullptr, Kind::kKeys, Operation::kLookup,
     Reply::Shape::kArray},
    {"bf.madd", Role::kWrite, 3, kAny, nullptr, Kind::kKeys, Operation::kAdd, Reply::Shape::kArray},
    {"bf.reserve", Role::kWrite, 4, 9, reserve, Kind::kCreate},
    {"bf.insert", Role::kWrite, 4, kAny, insert},
    {"bf.card", Role::kRead, 2, 2, cardinality},
    {"bf.info", Role::kRead, 2, 3, info},
    {"bf.debug", Role::kRead, 2, 2, debug},
});

}  // namespace

std::span<const CommandSpec> filter_commands() { return kCommands; }

}  // namespace bloomgrid::router::resp
