#pragma once

#include <bloomgrid/cluster_status.h>

#include "cluster/model/next_step.h"

namespace bloomgrid::cluster {

// The cluster as an operator should see it. `map` is null before the cluster is initialised.
ClusterStatus judge_health(const SlotMap* map, std::span<const Registration> registered,
                           const Reports& reports);

}  // namespace bloomgrid::cluster
