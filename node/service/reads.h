#pragma once

#include "node/service/core.h"

// Requests that only read the bits. They never wait for an add or for the disk.
namespace bloomgrid::node {

cluster::Verdicts look_up(Core& core, const Scheduler& clock, const cluster::Lookup& request);

// Reads a partition at a time, letting the loop run in between.
void measure(Core& core, Scheduler& scheduler, cluster::Measure request,
             Callback<cluster::Measure::Reply> done);

}  // namespace bloomgrid::node
