#pragma once

#include <bloomgrid/cluster_status.h>

#include "cluster/model/slot_map.h"
#include "tools/monitor/exposition.h"

namespace bloomgrid::tools {

// `status` is null if it could not be had, and `map` if there is none.
Exposition cluster_metrics(const ClusterStatus* status, const cluster::SlotMap* map);

}  // namespace bloomgrid::tools
