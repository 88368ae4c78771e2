#include "tools/cli/budget_flags.h"

namespace bloomgrid::tools {

Flags budget_flags(net::BudgetOptions& /*options*/) { return {}; }

}  // namespace bloomgrid::tools
