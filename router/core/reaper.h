#pragma once

#include "router/core/names.h"

namespace bloomgrid::router {

// Frees the filters that have expired, which otherwise happens only when one is next asked for.
// One for each process, used on one loop. Several routers may reap at once.
class Reaper {
 public:
  Reaper(Scheduler& scheduler, Directory& directory, Names& names)
      : scheduler_(scheduler), directory_(directory), names_(names) {}

  void start();

 private:
  Scheduler& scheduler_;
  Directory& directory_;
  Names& names_;
};

}  // namespace bloomgrid::router
