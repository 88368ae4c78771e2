#pragma once

#include "common/net/budget.h"
#include "tools/cli/command.h"

namespace bloomgrid::tools {

Flags budget_flags(net::BudgetOptions& options);

}  // namespace bloomgrid::tools
