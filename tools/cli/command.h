#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Commands, described as plain data. Only command.cc sees CLI11, which is slow to compile.
namespace bloomgrid::tools {

struct Flag {
  std::string name;  // "--capacity", "-y,--yes", or "NAME" for a positional argument
  // As --help shows it; a named flag without one takes no value. Shells complete paths where this,
  // or a positional argument's name, is FILE or DIR.
  std::string value_name;
  std::string help;
  // Called with each value given. The message of an Error gets the flag's name put before it.
  std::function<void(const std::string&)> set;
  bool required = false;
  bool repeats = false;
  std::string env;                        // the variable that is read when the flag is absent
  std::vector<std::string_view> choices;  // every value, if they are few

  [[nodiscard]] bool is_positional() const { return !name.starts_with('-'); }
};
using Flags = std::vector<Flag>;

// A flag that stores parse(value) in `target`.
template <typename T, typename Parse = std::identity>
Flag option(std::string name, std::string value_name, std::string help, T& target,
            Parse parse = {}) {
  return {std::move(name), std::move(value_name), std::move(help),
          [&target, parse](const std::string& value) { target = parse(value); }};
}
// A flag whose value is one of `choices`, which are constants. Calls `set` with that one's index.
Flag choice(std::string name, std::string value_name, std::string help,
            std::span<const std::string_view> choices, std::function<void(std::size_t)> set);
// A flag without a value, which sets `target`.
Flag toggle(std::string name, std::string help, bool& target);
Flag required(Flag flag);
Flags join(std::initializer_list<Flags> groups);

// `flags` write to an options struct that `run` keeps alive:
//   auto options = std::make_shared<Options>();
//   return {..., .flags = {toggle("--x", "...", options->x)}, .run = [options] { f(*options); }};
struct Command {
  std::string name;
  std::string summary;
  std::string details;  // ends --help: examples, and what the flags leave unsaid
  Flags flags;
  std::function<void()> check;  // if set, throws when the flags that were given do not go together
  std::function<void()> run;    // fails by throwing; unset in a command that has subcommands
  std::vector<Command> subcommands;
};

// Sets the flags that `arguments` give, and returns what they ask for: a command's work, or
// printing help or the version. Throws kInvalid.
std::function<void()> parse_arguments(const Command& program, std::span<char* const> arguments);

}  // namespace bloomgrid::tools
