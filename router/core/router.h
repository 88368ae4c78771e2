#pragma once

#include "cluster/control/admin.h"
#include "router/core/inspector.h"
#include "router/core/unions.h"

namespace bloomgrid::router {

// All that a door needs: the routing core of one event loop.
struct Router {
  Router(Scheduler& loop, cluster::Store& store, cluster::NodeLinks& links, Directory& shared,
         const cluster::Rules& rules)
      : scheduler(loop),
        directory(shared),
        members(loop, store, links),
        admin(loop, store, links, members),
        names(loop, store, links, shared),
        keys(loop, links, shared, names, rules),
        extents(loop, names, keys),
        staging(loop, names, extents),
        unions(loop, names, extents, staging),
        inspector(loop, links, shared, names) {}

  Scheduler& scheduler;
  Directory& directory;
  cluster::Members members;
  cluster::Admin admin;
  Names names;
  Dispatcher keys;
  Extents extents;
  Staging staging;
  Unions unions;
  Inspector inspector;
};

}  // namespace bloomgrid::router
