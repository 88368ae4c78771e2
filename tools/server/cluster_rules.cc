#include "tools/server/cluster_rules.h"

namespace bloomgrid::tools {

cluster::Rules cluster_rules() { return {}; }

}  // namespace bloomgrid::tools
