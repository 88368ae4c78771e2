#include "tools/cli/command.h"

#include <bloomgrid/error.h>
#include <fmt/ranges.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "common/base/units.h"
#include "tools/cli/output.h"

namespace bloomgrid::tools {
namespace {

// CLI11 gives meanings to "++", "%%" and "[a,b]", and leaves a subcommand at "--", but a key may be
// any of them. Such arguments pass through it behind a NUL, which no real argument holds.
constexpr char kShield = '\0';

// In reverse, as CLI11 takes them.
std::vector<std::string> shield(std::span<char* const> arguments) {
  std::vector<std::string> shielded;
  bool flags_ended = false;
  for (const std::string_view argument : arguments) {
    if (argument == "--" && !std::exchange(flags_ended, true)) continue;
    const bool special = argument == "++" || argument == "%%" || argument.starts_with('[');
    shielded.emplace_back(flags_ended || special ? 1 : 0, kShield).append(argument);
  }
  return {shielded.rbegin(), shielded.rend()};
}

std::string unshield(const std::string& argument) {
  return argument.substr(argument.starts_with(kShield) ? 1 : 0);
}

void declare(CLI::App& app, const Flag& flag) {
  if (!flag.is_positional() && flag.value_name.empty()) {
    const auto set = [&flag] { flag.set({}); };
    app.add_flag_callback(flag.name, set, flag.help);
    return;
  }
  const CLI::callback_t set = [&app, &flag](const CLI::results_t& values) {
    if (!app.parsed()) return true;  // CLI11 reads every command's environment variables
    try {
      if (values.size() > 1 && !flag.repeats) throw Error(ErrorCode::kInvalid, "give it only once");
      for (const std::string& value : values) flag.set(unshield(value));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("{}: {}", flag.name, error.what()));
    }
    return true;
  };
  CLI::Option* option = app.add_option(flag.name, set, flag.help);
  option->type_name(flag.value_name)->required(flag.required)->envname(flag.env)->take_all();
  if (flag.repeats) option->expected(1, -1)->allow_extra_args();
}

void declare(CLI::App& app, const Command& command) {
  // Extras are refused in chosen(), which can say more about them.
  app.footer(command.details)->allow_extras()->require_subcommand(0, 1);
  for (const Flag& flag : command.flags) declare(app, flag);
  for (const Command& subcommand : command.subcommands) {
    declare(*app.add_subcommand(subcommand.name, subcommand.summary)->group("Commands"),
            subcommand);
  }
}

// `missing` is what CLI11 found wanting, if anything. A misspelt flag is the likelier cause, so it
// is named first.
std::function<void()> chosen(const CLI::App& app, const Command& command, const std::string& path,
                             const std::string& missing) {
  const auto refusal = [&](const std::string& cause) {
    return Error(ErrorCode::kInvalid, fmt::format("{}; see '{} --help'", cause, path));
  };
  if (const std::vector<std::string> extras = app.remaining(); !extras.empty()) {
    const char* kind = command.run ? "unexpected argument" : "unknown command";
    if (extras[0].starts_with('-')) kind = command.run ? "unknown flag" : "no command before";
    throw refusal(fmt::format("{} {}", kind, quote(unshield(extras[0]))));
  }
  for (const Command& subcommand : command.subcommands) {
    const CLI::App& child = *app.get_subcommand(subcommand.name);
    if (child.parsed()) return chosen(child, subcommand, path + " " + subcommand.name, missing);
  }
  if (!missing.empty()) throw refusal(missing);
  if (!command.run) throw refusal("no command given");
  if (command.check) command.check();
  return command.run;
}

}  // namespace

Flag choice(std::string name, std::string value_name, std::string help,
            std::span<const std::string_view> choices, std::function<void(std::size_t)> set) {
  Flag flag = {std::move(name), std::move(value_name), std::move(help)};
  flag.choices.assign(choices.begin(), choices.end());
  flag.set = [all = flag.choices, set = std::move(set)](const std::string& value) {
    const auto found = std::ranges::find(all, value);
    if (found == all.end()) {
      throw Error(ErrorCode::kInvalid, fmt::format("choose {} or {}, not {}",
                                                   fmt::join(all.begin(), all.end() - 1, ", "),
                                                   all.back(), quote(value)));
    }
    set(found - all.begin());
  };
  return flag;
}

Flag toggle(std::string name, std::string help, bool& target) {
  return option(std::move(name), "", std::move(help), target, [](const auto&) { return true; });
}

Flag required(Flag flag) {
  flag.required = true;
  return flag;
}

Flags join(std::initializer_list<Flags> groups) {
  Flags flags;
  for (const Flags& group : groups) flags.insert(flags.end(), group.begin(), group.end());
  return flags;
}

std::function<void()> parse_arguments(const Command& program, std::span<char* const> arguments) {
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", program.name + " " BLOOMGRID_VERSION, "Print the version");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  declare(app, program);
  std::string missing;
  try {
    app.parse(shield(arguments));
  } catch (const CLI::CallForVersion& version) {
    return [text = std::string(version.what())] { print(text + "\n"); };
  } catch (const CLI::CallForHelp&) {
    return [text = app.help()] { print(text); };
  } catch (const CLI::RequiredError& error) {
    missing = error.what();
  } catch (const CLI::ArgumentMismatch&) {
    // A flag takes whatever follows it, so only the last can go without.
    missing = quote(*std::find_if(arguments.rbegin(), arguments.rend(),
                                  [](std::string_view word) { return word != "--"; })) +
              " needs a value";
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorCode::kInvalid, error.what());
  }
  return chosen(app, program, program.name, missing);
}

}  // namespace bloomgrid::tools
