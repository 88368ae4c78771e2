#pragma once

#include <set>

#include "router/core/directory.h"

namespace bloomgrid::router {

// Keeps a directory close to the store, so that a router can go on while the store is away. One
// for each process, used on one loop.
class Follower {
 public:
  Follower(Scheduler& scheduler, cluster::Store& store, cluster::NodeLinks& links,
           Directory& directory)
      : scheduler_(scheduler),
        store_(store),
        links_(links),
        directory_(directory),
        members_(scheduler, store, links) {}

  void start();

 private:
  void tick();
  void read_map();
  void read_changed_bindings();

  Scheduler& scheduler_;
  cluster::Store& store_;
  cluster::NodeLinks& links_;
  Directory& directory_;
  cluster::Members members_;
  bool all_changed_ = true;
  std::set<std::string> changed_;
  bool reading_ = false;
};

}  // namespace bloomgrid::router
