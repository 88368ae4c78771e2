#pragma once

#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

// Commands, described as plain data. Only command.cc sees CLI11, which is slow to compile.
namespace bloomgrid::tools {

struct Flag {
  std::string name;        // "--capacity", "-y,--yes", or "NAME" for a positional argument
  std::string value_name;  // as --help shows it; a named flag without one takes no value
  std::string help;
  // Called with each value given. The message of an Error gets the flag's name put before it.
  std::function<void(const std::string&)> set;
  bool required = false;
  bool repeats = false;
  std::string env;  // the variable that is read when the flag is absent
};
using Flags = std::vector<Flag>;

// A flag that stores parse(value) in `target`.
template <typename T, typename Parse = std::identity>
Flag option(std::string name, std::string value_name, std::string help, T& target,
            Parse parse = {}) {
  return {std::move(name), std::move(value_name), std::move(help),
          [&target, parse](const std::string& value) { target = parse(value); }};
}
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
  std::function<void()> run;  // fails by throwing; unset in a command that has subcommands
  std::vector<Command> subcommands;
};

// Sets the flags that `arguments` give, and returns what they ask for: a command's work, or
// printing help or the version. Throws kInvalid.
std::function<void()> parse_arguments(const Command& program, std::span<char* const> arguments);

}  // namespace bloomgrid::tools
