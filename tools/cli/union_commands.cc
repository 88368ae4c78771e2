// merge, copy and overlap: the commands that combine filters' bits.

#include <bloomgrid/client.h>
#include <fmt/core.h>

#include <cmath>
#include <memory>

#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/replacing.h"

namespace bloomgrid::tools {
namespace {

struct UnionOptions {
  std::string name;
  std::vector<std::string> sources;
  Existing existing = Existing::kKeep;
  ClientSettings client;
};

Flag source_flag(std::string name, std::string help, UnionOptions& options, bool repeats = false) {
  return {.name = std::move(name),
          .help = std::move(help),
          .set = [&options](const std::string& value) { options.sources.push_back(value); },
          .required = true,
          .repeats = repeats};
}

Flag destination_flag(UnionOptions& options) {
  return required(option("DEST", "", "The new filter's name", options.name));
}

void merge(const UnionOptions& options) {
  const Client client(options.client.connection);
  const FilterInfo info = advising([&] {
                            return client.merge(options.name, options.sources, options.existing);
                          }).counters();
  print(options.client.json ? json_line(info_json(info))
                            : fmt::format("made {}, with about {}\n", quote(info.name),
                                          count_of(info.inserted, "key")));
}

void show_overlap(const UnionOptions& options) {
  const Overlap keys =
      Client(options.client.connection).overlap(options.sources[0], options.sources[1]);
  if (options.client.json) return print(json_line(overlap_json(keys)));
  const auto about = [](double count) { return "about " + count_of(std::llround(count), "key"); };
  print_table({{quote(options.sources[0]), about(keys.first)},
               {quote(options.sources[1]), about(keys.second)},
               {"in both", about(keys.shared)}});
}

}  // namespace

Command merge_command() {
  auto options = std::make_shared<UnionOptions>();
  return {.name = "merge",
          .summary = "Make the union of filters that have the same parameters",
          .details = R"(Example:
  bloomgrid merge week monday tuesday wednesday
The sources' keys together must fit their capacity. Keys that they get meanwhile may be left out.)",
          .flags = join({{destination_flag(*options),
                          source_flag("SOURCE", "The filters to unite", *options, true),
                          replace_flag(options->existing)},
                         client_flags(options->client)}),
          .run = [options] { merge(*options); }};
}

Command copy_command() {
  auto options = std::make_shared<UnionOptions>();
  return {.name = "copy",
          .summary = "Copy a filter",
          .details = "Example:\n  bloomgrid copy phones phones-before-migration",
          .flags = join({{source_flag("SOURCE", "The filter to copy", *options),
                          destination_flag(*options), replace_flag(options->existing)},
                         client_flags(options->client)}),
          .run = [options] { merge(*options); }};
}

Command overlap_command() {
  auto options = std::make_shared<UnionOptions>();
  return {.name = "overlap",
          .summary = "Estimate how many keys two filters share",
          .details =
              "Example:\n  bloomgrid overlap monday tuesday\nThey must have the same parameters, "
              "and not have grown.",
          .flags = join({{source_flag("FIRST", "A filter", *options),
                          source_flag("SECOND", "Another", *options)},
                         client_flags(options->client)}),
          .run = [options] { show_overlap(*options); }};
}

}  // namespace bloomgrid::tools
