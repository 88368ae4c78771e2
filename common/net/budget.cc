#include "common/net/budget.h"

namespace bloomgrid::net {

Budget::Budget(const BudgetOptions& /*options*/) {}

}  // namespace bloomgrid::net
