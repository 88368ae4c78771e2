#include "router/resp/commands.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "common/base/gather.h"
#include "common/base/units.h"

namespace bloomgrid::router::resp {
namespace {

using Done = std::function<void(std::string)>;

constexpr std::size_t kAny = SIZE_MAX;

[[noreturn]] void refuse(const std::string& reply) { throw Error(ErrorCode::kInvalid, reply); }

bool is_word(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  });
}

template <typename Number>
Number parse(std::string_view text, const char* refusal) {
  Number value{};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure != std::errc() || end != text.end() || std::isnan(value)) refuse(refusal);
  return value;
}

template <typename Write>
std::string encode(Write write) {
  std::string bytes;
  Reply reply(bytes);
  write(reply);
  return bytes;
}

// Replies with `write(reply, value)`, or with the error.
template <typename T, typename Write>
Callback<T> replying(Done done, Write write) {
  return [done = std::move(done), write](const Result<T>& result) {
    done(encode([&](Reply& it) {
      result.ok() ? void(write(it, *result)) : void(it.error(result.error()));
    }));
  };
}

Instant deadline_of(const Router& router) { return router.scheduler.now() + kTimeout; }

void ping(Router& /*router*/, Command command, Done done) {
  done(encode([&](Reply& it) { command.size() == 1 ? it.status("PONG") : it.bulk(command[1]); }));
}

void say_ok(Router& /*router*/, Command /*command*/, Done done) {
  done(encode([](Reply& it) { it.status("OK"); }));
}

void say_nothing(Router& /*router*/, Command /*command*/, Done done) { done({}); }

std::uint32_t parse_growth(Command options) {
  bool fixed = false;
  std::optional<std::int64_t> expansion;
  for (auto option = options.begin(); option != options.end(); ++option) {
    if (is_word(*option, "nonscaling")) {
      fixed = true;
    } else if (!is_word(*option, "expansion")) {
      refuse("ERR unknown option " + quote(option->substr(0, 64)));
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
  return static_cast<std::uint32_t>(expansion.value_or(fixed ? 0 : FilterSpec().expansion));
}

void reserve(Router& router, Command command, Done done) {
  const auto rate = parse<double>(command[2], "ERR bad error rate");
  if (rate <= 0 || rate >= 1) refuse("ERR error rate must be in the range (0.000000, 1.000000)");
  const auto capacity = parse<std::int64_t>(command[3], "ERR bad capacity");
  if (capacity < 1) refuse(fmt::format("ERR capacity must be in the range [1, {}]", INT64_MAX));
  const FilterSpec spec{.capacity = static_cast<std::uint64_t>(capacity),
                        .error_rate = rate,
                        .expansion = parse_growth(command.subspan(4))};
  router.names.create(
      std::string(command[1]), {}, spec, deadline_of(router),
      replying<BindingPtr>(std::move(done), [](Reply& it, const auto&) { it.status("OK"); }));
}

void cardinality(Router& router, Command command, Done done) {
  const auto reply = replying<FilterInfo>(
      std::move(done), [](Reply& it, const FilterInfo& info) { it.integer(info.inserted); });
  router.inspector.describe(std::string(command[1]), StatsDepth::kCounters, deadline_of(router),
                            [reply](const Result<FilterInfo>& info) {
                              reply(info.is(ErrorCode::kNotFound) ? FilterInfo() : info);
                            });
}

void write_info(Reply& reply, const FilterInfo& info, Command selector) {
  struct Field {
    std::string_view selector;
    std::string_view title;
    std::optional<std::uint64_t> value;
  };
  const std::array<Field, 5> fields{{
      {"capacity", "Capacity", info.current_capacity},
      {"size", "Size", info.bits / 8},
      {"filters", "Number of filters", info.layers},
      {"items", "Number of items inserted", info.inserted},
      {"expansion", "Expansion rate",
       info.spec.expansion == 0 ? std::nullopt : std::optional(info.spec.expansion)},
  }};
  const auto write_value = [&](const Field& it) {
    it.value ? reply.integer(*it.value) : reply.null();
  };
  if (selector.empty()) {
    reply.array(2 * fields.size());
    for (const Field& field : fields) {
      reply.status(field.title);
      write_value(field);
    }
    return;
  }
  const auto* field = std::ranges::find_if(
      fields, [&](const Field& it) { return is_word(selector[0], it.selector); });
  if (field == fields.end()) return void(reply.error("Invalid information value"));
  reply.array(1);
  write_value(*field);
}

void info(Router& router, Command command, Done done) {
  const auto write = [command](Reply& it, const FilterInfo& found) {
    write_info(it, found, command.subspan(2));
  };
  router.inspector.describe(std::string(command[1]), StatsDepth::kCounters, deadline_of(router),
                            replying<FilterInfo>(std::move(done), write));
}

// Goes through the names one at a time, dropping each filter if asked, and yields how many exist.
void count_filters(Router& router, Command names, bool drop, std::uint64_t so_far,
                   const Callback<std::uint64_t>& done) {
  if (names.empty()) return done(so_far);
  const auto next = [=, &router](std::uint64_t count) {
    count_filters(router, names.subspan(1), drop, count, done);
  };
  router.names.find_fresh(std::string(names[0]), deadline_of(router),
                          [=, &router](const Result<BindingPtr>& found) {
                            if (found.is(ErrorCode::kNotFound)) return next(so_far);
                            if (!found.ok()) return done(found.error());
                            if (!drop) return next(so_far + 1);
                            router.names.drop((*found)->name, (*found)->id, deadline_of(router),
                                              or_fail<Ok>(done, [=](Ok) { next(so_far + 1); }));
                          });
}

template <bool kDrop>
void count_or_drop(Router& router, Command command, Done done) {
  const auto write = [](Reply& it, std::uint64_t count) { it.integer(count); };
  count_filters(router, command.subspan(1), kDrop, 0,
                replying<std::uint64_t>(std::move(done), write));
}

constexpr std::array<CommandSpec, 14> kCommands{{
    {"bf.exists", 3, 3, nullptr, Operation::kLookup, Reply::Shape::kSingle},
    {"bf.add", 3, 3, nullptr, Operation::kAdd, Reply::Shape::kSingle},
    {"bf.mexists", 3, kAny, nullptr, Operation::kLookup, Reply::Shape::kArray},
    {"bf.madd", 3, kAny, nullptr, Operation::kAdd, Reply::Shape::kArray},
    {"bf.reserve", 4, 7, reserve},
    {"bf.card", 2, 2, cardinality},
    {"bf.info", 2, 3, info},
    {"del", 2, kAny, count_or_drop<true>},
    {"exists", 2, kAny, count_or_drop<false>},
    {"ping", 1, 2, ping},
    {"echo", 2, 2, ping},
    {.name = "quit", .max_size = kAny, .run = say_ok, .closes = true},
    // A web page can have a browser send HTTP here, with commands for a body.
    {.name = "post", .max_size = kAny, .run = say_nothing, .closes = true},
    {.name = "host:", .max_size = kAny, .run = say_nothing, .closes = true},
}};

}  // namespace

const CommandSpec& find_command(Command command) {
  for (const CommandSpec& spec : kCommands) {
    if (!is_word(command[0], spec.name)) continue;
    if (command.size() >= spec.min_size && command.size() <= spec.max_size) return spec;
    refuse(fmt::format("ERR wrong number of arguments for '{}' command", spec.name));
  }
  refuse("ERR unknown command " + quote(command[0].substr(0, 64)));
}

}  // namespace bloomgrid::router::resp
