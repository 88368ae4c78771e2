#pragma once

#include "tools/cli/command.h"

namespace bloomgrid::tools {

Flags log_flags();

}  // namespace bloomgrid::tools
