#pragma once

#include "cluster/model/rules.h"

namespace bloomgrid::tools {

// What `node` and `router` run by. It has a file to itself so that the fault campaign can link
// builds that lack a fence.
cluster::Rules cluster_rules();

}  // namespace bloomgrid::tools
