// create, info, list, clear and drop: the commands that act on whole filters.

#include <fmt/core.h>

#include <cmath>
#include <memory>

#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/confirm.h"
#include "tools/cli/output.h"
#include "tools/cli/spec_flags.h"

namespace bloomgrid::tools {
namespace {

struct NamedOptions {
  std::string name;
  ClientSettings client;
};

struct CreateOptions : NamedOptions {
  FilterSpec spec;
  HashSpec hash;
  bool if_not_exists = false;
};

// A filter of an explicit shape has no capacity or rate.
std::string if_promised(const FilterInfo& info, const std::string& text) {
  return info.spec.bits == 0 ? text : "-";
}

// Quoted only if it holds something that a terminal should not be sent.
std::string shown_name(const std::string& name) {
  std::string quoted = quote(name);
  return quoted.size() == name.size() + 2 ? name : quoted;
}

Initialised make_filter(const CreateOptions& options) {
  const Client client(options.client.connection);
  if (options.if_not_exists)
    return client.filter(options.name).try_init(options.spec, options.hash);
  return {true, true, client.create(options.name, options.spec, options.hash).counters()};
}

void create(const CreateOptions& options) {
  const auto [created, matches, info] = make_filter(options);
  if (!matches) {
    tell(fmt::format(
        "warning: {} exists with other parameters, and is unchanged: it is for {}, with {}",
        quote(info.name), describe(info.spec), hash_name(info.hashing.function)));
  }
  if (options.client.json) {
    boost::json::object json = info_json(info);
    json["created"] = created;
    return print(json_line(json));
  }
  // One with a window takes its memory as keys come.
  const std::string size = info.spec.window_millis == 0 ? " in " + format_bytes(info.bits / 8) : "";
  print(created ? fmt::format("created {}{}: {}\n", quote(info.name), size, describe(info.spec))
                : fmt::format("{} exists already\n", quote(info.name)));
}

void show_info(const NamedOptions& options) {
  const FilterInfo info = Client(options.client.connection).open(options.name).info();
  if (options.client.json) return print(json_line(info_json(info)));
  const FilterInfo::Estimates estimates = info.estimates.value_or(FilterInfo::Estimates{});
  Table table = {
      {"name", shown_name(info.name)},
      {"capacity", if_promised(info, format_count(info.spec.capacity))},
      {"current capacity", if_promised(info, format_count(info.current_capacity))},
      {"error rate", if_promised(info, format_percent(info.spec.error_rate))},
      {"layout", std::string(layout_name(info.spec.layout))},
      {"expansion", info.spec.expansion == 0 ? "none" : format_count(info.spec.expansion)},
      {"memory", format_bytes(info.bits / 8)},
      {"bits", format_count(info.bits)},
      {"hashes", format_count(info.hashes)},
      {"hash function", info.hashing.name.empty() ? std::string(hash_name(info.hashing.function))
                                                  : quote(info.hashing.name)},
      {"partitions", format_count(info.spec.partitions)},
      {"layers", format_count(info.layers)},
      {"inserted", format_count(info.inserted)},
      {"estimated count", format_count(std::llround(estimates.count))},
      {"fill ratio", format_percent(estimates.fill_ratio)},
      {"estimated error rate", format_percent(estimates.error_rate)},
  };
  using std::chrono::milliseconds;
  if (info.spec.window_millis != 0)
    table.push_back({"window", format_duration(milliseconds(info.spec.window_millis))});
  if (info.expires_in_millis)
    table.push_back({"expires in", format_duration(milliseconds(*info.expires_in_millis))});
  print_table(table);
  if (info.lost_partitions == 0) return;
  print(fmt::format("{} lost: every key in them is \"maybe\" until the filter is cleared\n",
                    count_of(info.lost_partitions, "partition")));
}

void list(const ClientSettings& settings) {
  const std::vector<FilterInfo> filters = Client(settings.connection).list();
  if (settings.json) return print(list_json_line(filters));
  if (filters.empty()) return tell("no filters yet; 'bloomgrid create' makes one");
  // The name comes last, where its length cannot disturb the columns.
  Table table = {{"INSERTED", "CAPACITY", "ERROR RATE", "MEMORY", "LAYERS", "NAME"}};
  for (const FilterInfo& info : filters) {
    table.push_back(
        {format_count(info.inserted), if_promised(info, format_count(info.spec.capacity)),
         if_promised(info, format_percent(info.spec.error_rate)), format_bytes(info.bits / 8),
         format_count(info.layers), shown_name(info.name)});
  }
  print_table(table);
}

struct Destruction {
  std::string_view verb;
  std::string_view done;
  void (Filter::*call)() const;
};

void destroy(const NamedOptions& options, const Destruction& how) {
  const Filter filter = Client(options.client.connection).open(options.name);
  if (!options.client.yes) {
    confirm(fmt::format("{} {} and forget all its keys", how.verb, quote(options.name)));
  }
  (filter.*how.call)();
  if (!options.client.json) return print(fmt::format("{} {}\n", how.done, quote(options.name)));
  boost::json::object json;
  set_bytes(json, "name", options.name);
  json[how.done] = true;
  print(json_line(json));
}

Command on_one_filter(Command command, std::function<void(const NamedOptions&)> work) {
  auto options = std::make_shared<NamedOptions>();
  command.flags = join({{filter_name_flag(options->name)}, client_flags(options->client)});
  command.run = [options, work = std::move(work)] { work(*options); };
  return command;
}

}  // namespace

Command create_command() {
  auto options = std::make_shared<CreateOptions>();
  return {.name = "create",
          .summary = "Create a filter",
          .details = R"(Examples:
  bloomgrid create phones --capacity 1.4e9 --error-rate 0.2%
  bloomgrid create seen-urls --capacity 10M --error-rate 1e-6 --if-not-exists
  bloomgrid create recent-events --capacity 50M --error-rate 0.1% --window 24h

'bloomgrid plan' takes the same sizes, and shows the cost first.)",
          .flags = join({{filter_name_flag(options->name)},
                         spec_flags(options->spec, Sized::kByRateOrShape),
                         shape_flags(options->spec),
                         hash_flags(options->hash),
                         {toggle("--if-not-exists", "Leave a filter of that name as it is",
                                 options->if_not_exists)},
                         client_flags(options->client)}),
          .check = [options] { check_sizing(options->spec); },
          .run = [options] { create(*options); }};
}

Command info_command() {
  return on_one_filter({.name = "info",
                        .summary = "Show a filter's parameters and how full it is",
                        .details = "Example:\n  bloomgrid info phones --json"},
                       show_info);
}

Command list_command() {
  auto settings = std::make_shared<ClientSettings>();
  return {.name = "list",
          .summary = "List the filters",
          .details = "Example:\n  bloomgrid list --json",
          .flags = client_flags(*settings),
          .run = [settings] { list(*settings); }};
}

Command clear_command() {
  return on_one_filter({.name = "clear",
                        .summary = "Forget a filter's keys, and keep its parameters",
                        .details = "Example:\n  bloomgrid clear phones --yes"},
                       [](const NamedOptions& options) {
                         destroy(options, {"clear", "cleared", &Filter::clear});
                       });
}

Command drop_command() {
  return on_one_filter({.name = "drop",
                        .summary = "Delete a filter, and free its memory and disk",
                        .details = "Example:\n  bloomgrid drop phones --yes"},
                       [](const NamedOptions& options) {
                         destroy(options, {"drop", "dropped", &Filter::drop});
                       });
}

}  // namespace bloomgrid::tools
