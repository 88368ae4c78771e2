// completion: prints a shell's script, and answers that script from the commands' own definitions.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace bloomgrid::tools {
namespace {

struct Script {
  std::string_view shell;
  std::string_view text;
};

constexpr auto kScripts = std::to_array<Script>({
#include "completion_scripts.inc"
});

// The spellings of a named flag, such as "-y" and "--yes". A positional argument has none.
std::vector<std::string> spellings(const Flag& flag) {
  std::vector<std::string> names;
  std::istringstream list(flag.is_positional() ? "" : flag.name);
  for (std::string name; std::getline(list, name, ',');) names.push_back(name);
  return names;
}

// Where the next word would stand, after the words read so far.
class Position {
 public:
  explicit Position(const Command& program) : program_(&program), command_(&program) {}

  void read(const std::string& word) {
    if (std::exchange(awaiting_value_, nullptr) != nullptr) return;
    if (is_flag(word)) {
      flags_ended_ = word == "--";
      awaiting_value_ = flag_with_value(word);
      return;
    }
    const auto found = std::ranges::find(command_->subcommands, word, &Command::name);
    if (found == command_->subcommands.end()) {
      ++arguments_;
    } else {
      command_ = &*found;
    }
  }

  // A line with "files", "folders" or "words"; then a line for each word, with any help after a
  // tab. The shell picks those that match. Nothing that the user typed is ever in it.
  [[nodiscard]] std::string candidates(const std::string& begun) const {
    if (awaiting_value_ != nullptr) return values_of(awaiting_value_);
    if (is_flag(begun)) {
      const std::size_t equals = begun.find('=');
      return equals == begun.npos ? flags() : values_of(flag_with_value(begun.substr(0, equals)));
    }
    if (arguments_ == 0 && !command_->subcommands.empty()) return subcommands();
    const Flag* argument = next_argument();
    return argument != nullptr || flags_ended_ ? values_of(argument) : flags();
  }

 private:
  [[nodiscard]] bool is_flag(const std::string& word) const {
    return !flags_ended_ && word.starts_with('-');
  }

  [[nodiscard]] const Flag* flag_with_value(const std::string& name) const {
    const auto found = std::ranges::find_if(command_->flags, [&](const Flag& flag) {
      return !flag.value_name.empty() && std::ranges::count(spellings(flag), name) > 0;
    });
    return found == command_->flags.end() ? nullptr : &*found;
  }

  [[nodiscard]] const Flag* next_argument() const {
    std::size_t place = 0;
    for (const Flag& flag : command_->flags) {
      if (flag.is_positional() && (place++ == arguments_ || flag.repeats)) return &flag;
    }
    return nullptr;
  }

  static std::string values_of(const Flag* flag) {
    std::string reply = "words\n";
    if (flag == nullptr) return reply;
    const std::string& kind = flag->is_positional() ? flag->name : flag->value_name;
    if (kind == "FILE") return "files\n";
    if (kind == "DIR") return "folders\n";
    for (const std::string_view choice : flag->choices) reply += fmt::format("{}\n", choice);
    return reply;
  }

  [[nodiscard]] std::string flags() const {
    std::string reply = "words\n--help\tPrint help\n";
    if (command_ == program_) reply += "--version\tPrint the version\n";
    for (const Flag& flag : command_->flags) {
      for (const std::string& name : spellings(flag)) {
        reply += fmt::format("{}\t{}\n", name, flag.help);
      }
    }
    return reply;
  }

  [[nodiscard]] std::string subcommands() const {
    std::string reply = "words\n";
    for (const Command& command : command_->subcommands) {
      reply += fmt::format("{}\t{}\n", command.name, command.summary);
    }
    return reply;
  }

  const Command* program_;
  const Command* command_;
  const Flag* awaiting_value_ = nullptr;
  std::size_t arguments_ = 0;
  bool flags_ended_ = false;
};

std::string complete(const Command& program, std::span<const std::string> words) {
  Position position(program);
  for (const std::string& word : words.first(words.size() - 1)) position.read(word);
  return position.candidates(words.back());
}

}  // namespace

Command completion_command(Command (*program)()) {
  struct Options {
    std::size_t script = 0;
    std::vector<std::string> words;
  };
  auto options = std::make_shared<Options>();
  std::vector<std::string_view> shells(kScripts.size());
  std::ranges::transform(kScripts, shells.begin(), &Script::shell);
  const Flag words = {
      .name = "WORD",
      .help = "For that script: a command line so far, to print what may stand in its last word",
      .set = [options](const std::string& word) { options->words.push_back(word); },
      .repeats = true};
  return {.name = "completion",
          .summary = "Print the script that has a shell complete these commands",
          .details = R"(Examples, for the shell's start-up file:
  source <(bloomgrid completion bash)
  source <(bloomgrid completion zsh)    # after compinit
  bloomgrid completion fish | source)",
          .flags = {required(choice("SHELL", "", "bash, fish or zsh", shells,
                                    [options](std::size_t index) { options->script = index; })),
                    words},
          .run = [options, program] {
            print(options->words.empty() ? std::string(kScripts.at(options->script).text)
                                         : complete(program(), options->words));
          }};
}

}  // namespace bloomgrid::tools
