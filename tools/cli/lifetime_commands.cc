// rename and expire: the commands that say how long a name stands for a filter.

#include <bloomgrid/client.h>
#include <fmt/core.h>

#include <memory>

#include "common/base/numbers.h"
#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/replacing.h"

namespace bloomgrid::tools {
namespace {

struct RenameOptions {
  std::string name;
  std::string to;
  Existing existing = Existing::kKeep;
  ClientSettings client;
};

void rename(const RenameOptions& options) {
  const Filter filter = Client(options.client.connection).filter(options.name);
  advising([&] { filter.rename(options.to, options.existing); });
  if (!options.client.json) {
    return print(fmt::format("renamed {} to {}\n", quote(options.name), quote(options.to)));
  }
  boost::json::object json{{"renamed", true}};
  set_bytes(json, "name", options.to);
  print(json_line(json));
}

struct ExpireOptions {
  std::string name;
  std::optional<std::chrono::milliseconds> after;
  ClientSettings client;
};

std::optional<std::chrono::milliseconds> parse_lifetime(const std::string& text) {
  return text == "never" ? std::nullopt : std::optional(parse_duration(text));
}

void expire(const ExpireOptions& options) {
  const Filter filter = Client(options.client.connection).filter(options.name);
  options.after ? filter.expire(*options.after) : filter.persist();
  if (!options.client.json) {
    return print(fmt::format(
        "{} {}\n", quote(options.name),
        options.after ? "expires in " + format_duration(*options.after) : "never expires"));
  }
  boost::json::object json;
  set_bytes(json, "name", options.name);
  if (options.after) json["expires_in_millis"] = options.after->count();
  print(json_line(json));
}

}  // namespace

Command rename_command() {
  auto options = std::make_shared<RenameOptions>();
  return {.name = "rename",
          .summary = "Give a filter another name",
          .details = R"(Example, which swaps in a rebuilt filter:
  bloomgrid rename phones-next phones --replace
Readers of the new name get answers from its old filter or from this one, and never from neither.)",
          .flags = join({{filter_name_flag(options->name),
                          required(option("NEW_NAME", "", "Its name from now on", options->to)),
                          replace_flag(options->existing)},
                         client_flags(options->client)}),
          .run = [options] { rename(*options); }};
}

Command expire_command() {
  auto options = std::make_shared<ExpireOptions>();
  return {
      .name = "expire",
      .summary = "Have a filter dropped after a time",
      .details = "Examples:\n  bloomgrid expire visitors 36h\n  bloomgrid expire visitors never",
      .flags = join({{filter_name_flag(options->name),
                      required(option("TIME", "", "From now, such as 30s, 5m or 7d; or never",
                                      options->after, parse_lifetime))},
                     client_flags(options->client)}),
      .run = [options] { expire(*options); }};
}

}  // namespace bloomgrid::tools
