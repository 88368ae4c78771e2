// export, import, backup and restore: the commands that move filters to and from files.

#include <bloomgrid/client.h>
#include <fmt/core.h>
#include <unistd.h>

#include <iostream>
#include <memory>

#include "common/base/files.h"
#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"
#include "tools/cli/replacing.h"

namespace bloomgrid::tools {
namespace {

namespace fs = std::filesystem;

struct TransferOptions {
  std::string name;
  fs::path path;
  Existing existing = Existing::kKeep;
  TakenNames taken = TakenNames::kRefuse;
  ClientSettings client;
};

// Runs `work(on_progress)` behind a progress bar.
template <typename Work>
auto showing(std::string_view activity, Work work) {
  Progress progress(true);
  return work([&](double done) { progress.update(activity, done); });
}

// A file is replaced only by a whole and durable one. A pipe or a device is written as it is.
void replace_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  std::error_code ignored;
  if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored))
    return write_file(path, write);
  const fs::path target = fs::is_symlink(path, ignored) ? fs::weakly_canonical(path) : path;
  const fs::path partial = fs::path(target).concat(".partial");
  try {
    write_file(partial, write);
    rename_once_synced(partial, target);
  } catch (const Error&) {
    fs::remove(partial, ignored);
    throw;
  }
}

void export_filter(const TransferOptions& options) {
  const Filter filter = Client(options.client.connection).open(options.name);
  const auto write = [&](std::ostream& output) {
    showing("exporting", [&](const OnProgress& progress) { filter.export_to(output, progress); });
  };
  if (options.path == "-") {
    if (isatty(STDOUT_FILENO) == 1)
      throw Error(ErrorCode::kInvalid, "an export is binary: send it to a pipe or a file");
    return write(std::cout);
  }
  replace_file(options.path, write);
  if (!fs::is_regular_file(options.path)) return;
  const std::uint64_t bytes = fs::file_size(options.path);
  boost::json::object json{{"bytes", bytes}};
  set_bytes(json, "name", options.name);
  print(options.client.json
            ? json_line(json)
            : fmt::format("exported {} in {}\n", quote(options.name), format_bytes(bytes)));
}

void import_filter(const TransferOptions& options) {
  const Client client(options.client.connection);
  const auto read = [&](std::istream& input) {
    showing("importing", [&](const OnProgress& progress) {
      advising([&] { client.import(options.name, input, options.existing, progress); });
    });
  };
  options.path == "-" ? read(std::cin) : read_file(options.path, read);
  const FilterInfo info = client.filter(options.name).counters();
  print(options.client.json ? json_line(info_json(info))
                            : fmt::format("imported {}, with {}\n", quote(info.name),
                                          count_of(info.inserted, "key")));
}

void report(const TransferOptions& options, std::string_view verb, const BackupSummary& summary,
            std::string_view why_skipped) {
  if (options.client.json) {
    return print(json_line(
        {{"filters", summary.filters}, {"bytes", summary.bytes}, {"skipped", summary.skipped}}));
  }
  print(fmt::format("{} {} in {}\n", verb, count_of(summary.filters, "filter"),
                    format_bytes(summary.bytes)));
  if (summary.skipped > 0)
    tell(fmt::format("skipped {}: {}", count_of(summary.skipped, "filter"), why_skipped));
}

void back_up(const TransferOptions& options) {
  const Client client(options.client.connection);
  const auto work = [&](const OnProgress& progress) {
    return client.backup(options.path, progress);
  };
  report(options, "backed up", showing("backing up", work), "not wholly loaded");
}

void restore(const TransferOptions& options) {
  const Client client(options.client.connection);
  const auto work = [&](const OnProgress& progress) {
    return advising([&] { return client.restore(options.path, options.taken, progress); },
                    "give --skip-existing or --replace");
  };
  report(options, "restored", showing("restoring", work),
         options.taken == TakenNames::kSkip ? "existing or expired" : "expired");
}

Flag taken_flag(std::string name, std::string help, TakenNames& taken, TakenNames choice) {
  return option(std::move(name), "", std::move(help), taken, [&taken, choice](std::string_view) {
    if (taken != TakenNames::kRefuse)
      throw Error(ErrorCode::kInvalid, "cannot be given with --skip-existing");
    return choice;
  });
}

}  // namespace

Command export_command() {
  auto options = std::make_shared<TransferOptions>();
  return {.name = "export",
          .summary = "Write a filter to a file, while it is in use",
          .details = R"(Examples:
  bloomgrid export phones phones.bloom
  bloomgrid export phones - | bloomgrid import phones - --server other:7400
The SDK's embedded filter opens the file too.)",
          .flags = join({{filter_name_flag(options->name),
                          required(option("FILE", "", "Or - for standard output", options->path))},
                         client_flags(options->client)}),
          .run = [options] { export_filter(*options); }};
}

Command import_command() {
  auto options = std::make_shared<TransferOptions>();
  return {.name = "import",
          .summary = "Make a filter from an export",
          .details =
              "Example:\n  bloomgrid import phones phones.bloom\nThe filter gets its name only "
              "once it is whole.",
          .flags = join({{filter_name_flag(options->name),
                          required(option("FILE", "", "Or - for standard input", options->path)),
                          replace_flag(options->existing)},
                         client_flags(options->client)}),
          .run = [options] { import_filter(*options); }};
}

Command backup_command() {
  auto options = std::make_shared<TransferOptions>();
  return {.name = "backup",
          .summary = "Export every filter to a folder, while they are in use",
          .details =
              "Example:\n  bloomgrid backup backups/monday\nIt holds every add that was "
              "acknowledged before it began.",
          .flags = join({{required(option("DIR", "", "A new or empty folder", options->path))},
                         client_flags(options->client)}),
          .run = [options] { back_up(*options); }};
}

Command restore_command() {
  auto options = std::make_shared<TransferOptions>();
  return {.name = "restore",
          .summary = "Import every filter of a backup, into any number of nodes",
          .details = R"(Example:
  bloomgrid restore backups/monday --server router1:7400
By default it changes nothing if any of the names is taken. To go on after an interruption, give
--skip-existing.)",
          .flags =
              join({{required(option("DIR", "", "The backup", options->path)),
                     taken_flag("--skip-existing", "Leave filters that exist as they are",
                                options->taken, TakenNames::kSkip),
                     taken_flag("--replace", "Replace them, losing the keys added since the backup",
                                options->taken, TakenNames::kReplace)},
                    client_flags(options->client)}),
          .run = [options] { restore(*options); }};
}

}  // namespace bloomgrid::tools
