#pragma once

#include "tools/cli/command.h"

namespace bloomgrid::tools {

// They take effect as they are parsed.
Flags log_flags();

}  // namespace bloomgrid::tools
