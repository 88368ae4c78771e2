#pragma once

#include "router/core/dispatcher.h"
#include "router/core/inspector.h"

namespace bloomgrid::router {

// All that a door needs: the routing core of one event loop.
struct Router {
  Router(Scheduler& loop, cluster::Store& store, cluster::NodeLinks& links, Directory& shared,
         const cluster::Rules& rules)
      : scheduler(loop),
        directory(shared),
        members(loop, store, links),
        names(loop, store, links, shared),
        keys(loop, links, shared, names, rules),
        inspector(loop, store, links, shared, names) {}

  Scheduler& scheduler;
  Directory& directory;
  cluster::Members members;
  Names names;
  Dispatcher keys;
  Inspector inspector;
};

}  // namespace bloomgrid::router
