#include <csignal>

#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace bloomgrid::tools {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitBadArguments = 2;
constexpr int kExitOutputClosed = 128 + SIGPIPE;  // what a shell shows for `cat` in its place

Command program() {
  return {.name = "bloomgrid",
          .summary = "A distributed Bloom filter that never forgets a key it has acknowledged.",
          .details = R"(Examples:
  bloomgrid serve --data ./data
  bloomgrid create phones --capacity 10M --error-rate 0.2%
  bloomgrid add phones --file numbers.txt
  bloomgrid check phones 13800138000

Run 'bloomgrid COMMAND --help' for a command's flags.)",
          .subcommands = {
              serve_command(),  node_command(),    router_command(), cluster_command(),
              plan_command(),   create_command(),  add_command(),    check_command(),
              dedupe_command(), info_command(),    list_command(),   clear_command(),
              drop_command(),   rename_command(),  expire_command(), merge_command(),
              copy_command(),   overlap_command(), export_command(), import_command(),
              backup_command(), restore_command(), bench_command(),  completion_command(program),
          }};
}

int run(std::span<char* const> arguments) {
  int failure = kExitBadArguments;
  try {
    const Command commands = program();
    const std::function<void()> work = parse_arguments(commands, arguments);
    failure = kExitFailed;
    work();
    return 0;
  } catch (const ExitWith& exit) {
    return exit.status;
  } catch (const OutputClosed&) {
    return kExitOutputClosed;
  } catch (const std::exception& error) {
    tell(error.what());
    return failure;
  }
}

}  // namespace
}  // namespace bloomgrid::tools

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);
  return bloomgrid::tools::run({argv + 1, argv + argc});
}
