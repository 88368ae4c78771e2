// Takes the place of tools/server/cluster_rules.cc in a build that has a fault planted.
#include "tools/server/cluster_rules.h"

namespace bloomgrid::tools {

cluster::Rules cluster_rules() { return {.waived = cluster::Fence::WAIVED_FENCE}; }

}  // namespace bloomgrid::tools
