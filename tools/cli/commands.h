#pragma once

#include "tools/cli/command.h"

// Every command of the binary. main.cc lists them in the order of --help.
namespace bloomgrid::tools {

Command serve_command();
Command plan_command();
Command create_command();
Command add_command();
Command check_command();
Command dedupe_command();
Command info_command();
Command list_command();
Command clear_command();
Command drop_command();
Command bench_command();

}  // namespace bloomgrid::tools
