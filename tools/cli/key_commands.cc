// add, check and dedupe: the commands that stream keys.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <memory>

#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/answer_lines.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/key_stream.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"

namespace bloomgrid::tools {
namespace {

struct KeyOptions {
  std::string name;
  std::vector<std::string> keys;
  std::optional<std::string> path;
  KeyFileOptions file;
  bool count_only = false;
  ClientSettings client;
};

Flags file_flags(KeyOptions& options) {
  return {option("-f,--file", "FILE", "Read one key a line; - is standard input (the default)",
                 options.path),
          option("--encoding", "NAME", "Convert to UTF-8 from this, such as utf-16 or windows-1252",
                 options.file.encoding),
          toggle("--raw", "Accept bytes that are not UTF-8 text", options.file.raw)};
}

Flags key_flags(KeyOptions& options) {
  const Flag keys = {.name = "KEY",
                     .help = "Keys; put -- before any that start with a dash",
                     .set = [&options](const std::string& key) { options.keys.push_back(key); },
                     .repeats = true};
  return join(
      {{filter_name_flag(options.name), keys},
       file_flags(options),
       {option("--column", "NAME", "Take this column of a CSV or TSV file", options.file.column)}});
}

void check_source(const KeyOptions& options) {
  if (!options.keys.empty() && (options.path || options.file.column || options.file.encoding)) {
    throw Error(ErrorCode::kInvalid,
                "keys given as arguments cannot be combined with --file, --column or --encoding");
  }
}

class Tally {
 public:
  void count(std::span<const Answer> answers) {
    for (const Answer answer : answers) ++counts_[static_cast<std::uint8_t>(answer)];
    keys_ += answers.size();
  }
  std::uint64_t operator[](Answer answer) const {
    return counts_[static_cast<std::uint8_t>(answer)];
  }
  [[nodiscard]] std::uint64_t keys() const { return keys_; }

 private:
  std::array<std::uint64_t, 256> counts_{};
  std::uint64_t keys_ = 0;
};

// A forgotten --file would look like a success, with none of the file's keys added.
void warn_of_file_name(const std::vector<std::string>& keys) {
  std::error_code ignored;
  if (keys.size() != 1 || !std::filesystem::is_regular_file(keys[0], ignored)) return;
  tell(fmt::format("warning: {} is taken as a key; give --file for the keys in that file",
                   quote(keys[0])));
}

using BatchCall = std::future<Answers> (Filter::*)(KeyList) const;

// Opens the input and then the filter, and streams the one to the other.
StreamOutcome transfer(const KeyOptions& options, BatchCall call, bool prints_keys,
                       decltype(KeyStream::receive) receive) {
  KeyFileOptions file = options.file;
  file.path = options.path.value_or("-");
  std::optional<KeyReader> reader;
  if (options.keys.empty()) reader.emplace(file);
  const bool typed = reader && file.path == "-" && isatty(STDIN_FILENO) == 1;
  const Filter filter = Client(options.client.connection).open(options.name);
  warn_of_file_name(options.keys);
  if (typed) tell("reading one key a line; end with Ctrl-D");
  const KeyStream stream = {
      .send = [&](Keys keys) { return (filter.*call)(keys); },
      .receive = std::move(receive),
      .show_progress = !typed && !(prints_keys && isatty(STDOUT_FILENO) == 1)};
  return reader ? stream_keys(stream, *reader) : stream_keys(stream, options.keys);
}

// How many keys were answered before the first that failed.
std::size_t answered_prefix(std::span<const Answer> answers) {
  return std::ranges::find(answers, Answer::kFailed) - answers.begin();
}

// Spaces are kept, as every byte of a key is, but are more often a flaw in the file.
class PaddingWatch {
 public:
  void inspect(Keys keys) {
    for (const std::string_view key : keys) {
      if ((key.starts_with(' ') || key.ends_with(' ')) && count_++ == 0) example_ = key;
    }
  }
  void warn() const {
    if (count_ == 0) return;
    tell(fmt::format("warning: a space at the start or end was kept as part of {}, such as {}",
                     count_of(count_, "key"), quote(fmt::format("{:.60}", example_))));
  }

 private:
  std::uint64_t count_ = 0;
  std::string example_;
};

std::string totals_json(boost::json::object counts, const Tally& tally,
                        const StreamOutcome& outcome) {
  const double seconds = outcome.elapsed.count();
  counts.insert({{"keys", tally.keys()},
                 {"seconds", seconds},
                 {"keys_per_second", static_cast<double>(tally.keys()) / seconds}});
  return json_line(counts);
}

std::string totals_text(std::string_view verb, std::string_view counts, const Tally& tally,
                        const StreamOutcome& outcome) {
  return fmt::format("{} {}: {} ({:.2f} s, {})\n", verb, count_of(tally.keys(), "key"), counts,
                     outcome.elapsed.count(), format_rate(tally.keys(), outcome.elapsed));
}

std::string add_totals_json(const Tally& tally, const StreamOutcome& outcome) {
  return totals_json({{"new", tally[Answer::kNew]},
                      {"seen", tally[Answer::kSeen]},
                      {"unsure", tally[Answer::kStored]}},
                     tally, outcome);
}

void add(const KeyOptions& options) {
  Tally tally;
  PaddingWatch padding;
  std::uint64_t stored_prefix = 0;
  const StreamOutcome outcome =
      transfer(options, &Filter::add_batch, false, [&](Keys keys, std::span<const Answer> answers) {
        if (tally[Answer::kFailed] == 0) stored_prefix += answered_prefix(answers);
        tally.count(answers);
        padding.inspect(keys);
      });
  if (outcome.error && tally.keys() == 0) {
    throw Error(outcome.error->code(), fmt::format("{} (no key was added)", outcome.error->what()));
  }
  if (outcome.error) {
    throw Error(outcome.error->code(),
                fmt::format("{} (stored the first {}; running this again is safe)",
                            outcome.error->what(), count_of(stored_prefix, "key")));
  }
  padding.warn();
  if (options.client.json) return print(add_totals_json(tally, outcome));
  std::string counts = fmt::format("{} new, {} seen", format_count(tally[Answer::kNew]),
                                   format_count(tally[Answer::kSeen]));
  if (tally[Answer::kStored] > 0) counts += ", " + format_count(tally[Answer::kStored]) + " unsure";
  print(totals_text("added", counts, tally, outcome));
}

void check(const KeyOptions& options) {
  Tally tally;
  PaddingWatch padding;
  AnswerLines lines;
  const auto receive = [&](Keys keys, std::span<const Answer> answers) {
    // Output stops at the first failure, so that line N is always about key N.
    if (tally[Answer::kFailed] > 0) return;
    tally.count(answers);
    padding.inspect(keys);
    if (options.count_only) return;
    const Keys answered = keys.first(answered_prefix(answers));
    print(options.client.json ? lines.json_verdicts(answered, answers)
                              : lines.verdicts(answered, answers));
  };
  const StreamOutcome outcome =
      transfer(options, &Filter::contains_batch, !options.count_only, receive);
  if (outcome.error) throw Error(*outcome.error);
  padding.warn();
  if (!options.count_only) return;
  const std::uint64_t maybe = tally[Answer::kMaybe];
  const std::uint64_t no = tally[Answer::kAbsent];
  const std::string counts = fmt::format("{} maybe, {} no", format_count(maybe), format_count(no));
  print(options.client.json ? totals_json({{"maybe", maybe}, {"no", no}}, tally, outcome)
                            : totals_text("checked", counts, tally, outcome));
}

void dedupe(const KeyOptions& options) {
  Tally tally;
  AnswerLines lines;
  const StreamOutcome outcome =
      transfer(options, &Filter::add_batch, true, [&](Keys keys, std::span<const Answer> answers) {
        tally.count(answers);
        print(lines.unseen(keys, answers));
      });
  if (const std::uint64_t unsure = tally[Answer::kStored]; unsure > 0) {
    tell(fmt::format("warning: a retry left {} unsure; each was written, and may be a repeat",
                     count_of(unsure, "line")));
  }
  if (outcome.error && tally[Answer::kFailed] > 0) {
    throw Error(outcome.error->code(),
                fmt::format("{} (did not write {} that got no answer)", outcome.error->what(),
                            count_of(tally[Answer::kFailed], "line")));
  }
  if (outcome.error) throw Error(*outcome.error);
  if (options.client.json) print_aside(add_totals_json(tally, outcome));
}

}  // namespace

Command add_command() {
  auto options = std::make_shared<KeyOptions>();
  return {.name = "add",
          .summary = "Add keys to a filter, durably",
          .details = R"(Examples:
  bloomgrid add phones 13800138000 13900139000
  bloomgrid add phones --file customers.csv --column phone
  zcat numbers.txt.gz | bloomgrid add phones

Adding a key twice is harmless, so after a failure run the same command again.)",
          .flags = join({key_flags(*options), client_flags(options->client)}),
          .check = [options] { check_source(*options); },
          .run = [options] { add(*options); }};
}

Command check_command() {
  auto options = std::make_shared<KeyOptions>();
  return {.name = "check",
          .summary = "Say of each key whether it may have been added",
          .details = R"(Examples:
  bloomgrid check phones 13800138000
  bloomgrid check phones --file numbers.txt --count

Prints KEY<tab>maybe or KEY<tab>no, in input order. "no" is certain. The exit status is 0
whatever the answers are.)",
          .flags = join({key_flags(*options),
                         {toggle("--count", "Print only the totals", options->count_only)},
                         client_flags(options->client)}),
          .check = [options] { check_source(*options); },
          .run = [options] { check(*options); }};
}

Command dedupe_command() {
  auto options = std::make_shared<KeyOptions>();
  return {
      .name = "dedupe",
      .summary = "Pass on only the lines never seen before, and remember them",
      .details = R"(Example:
  tail -f urls.log | bloomgrid dedupe seen-urls | ./crawl

A false positive drops a new line, at no more than the filter's error rate.
With --json, the totals go to standard error.)",
      .flags = join(
          {{filter_name_flag(options->name)}, file_flags(*options), client_flags(options->client)}),
      .run = [options] { dedupe(*options); }};
}

}  // namespace bloomgrid::tools
