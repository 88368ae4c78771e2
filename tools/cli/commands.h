#pragma once

#include "tools/cli/command.h"

// Every command of the binary. main.cc lists them in the order of --help.
namespace bloomgrid::tools {

// Thrown by a command that has printed its result, and whose exit status is part of that result.
struct ExitWith : std::exception {
  explicit ExitWith(int code) : status(code) {}
  int status;
};

Command serve_command();
Command node_command();
Command router_command();
Command cluster_command();
// Its subcommands.
Command rebalance_command();
Command drain_command();
Command weight_command();
Command remove_command();
Command verify_command();
Command recover_command();
Command plan_command();
Command create_command();
Command add_command();
Command check_command();
Command dedupe_command();
Command info_command();
Command list_command();
Command clear_command();
Command drop_command();
Command rename_command();
Command expire_command();
Command merge_command();
Command copy_command();
Command overlap_command();
Command export_command();
Command import_command();
Command backup_command();
Command restore_command();
Command bench_command();
// `program` makes the command that holds all the others.
Command completion_command(Command (*program)());

}  // namespace bloomgrid::tools
