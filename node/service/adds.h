#pragma once

#include "node/service/core.h"

namespace bloomgrid::node {

// As the primary: decides the keys, then has its own journal and every other holder sync them, all
// at once. Rides out changes to the slots' holders for as long as it stays their primary.
void add_as_primary(Core& core, Scheduler& scheduler, cluster::NodeLinks& links,
                    cluster::Add request, Callback<cluster::Verdicts> done);

// As any other holder: stores what the primary decided.
void add_as_backup(Core& core, Scheduler& scheduler, cluster::Replicate request,
                   Callback<cluster::Replicated> done);

}  // namespace bloomgrid::node
