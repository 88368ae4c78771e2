#pragma once

#include <set>

#include "router/core/reaper.h"

namespace bloomgrid::router {

// Keeps a directory close to the store, so that a router can go on while the store is away, and
// reaps what expires in it. One for each process, used on one loop.
class Follower {
 public:
  Follower(Scheduler& scheduler, cluster::Store& store, cluster::NodeLinks& links,
           Directory& directory)
      : scheduler_(scheduler),
        store_(store),
        links_(links),
        directory_(directory),
        members_(scheduler, store, links),
        names_(scheduler, store, links, directory),
        reaper_(scheduler, directory, names_) {}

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
  Names names_;
  Reaper reaper_;
  bool all_changed_ = true;
  std::set<std::string> changed_;
  bool reading_ = false;
};

}  // namespace bloomgrid::router
