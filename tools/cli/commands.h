#pragma once

#include "tools/cli/command.h"

// Every command of the binary. main.cc lists them in the order of --help.
namespace bloomgrid::tools {

Command plan_command();

}  // namespace bloomgrid::tools
