#pragma once

#include <bloomgrid/cluster_change.h>

#include "cluster/model/node_protocol.h"

namespace bloomgrid::cluster {

// Sends each member of the request's slots its share of it. Fails if any of them does.
void compare_replicas(Scheduler& scheduler, NodeLinks& links, const SlotMap& map,
                      const Verify& request, Duration patience,
                      Callback<std::vector<ReplicaCheck>> done);

}  // namespace bloomgrid::cluster
