#pragma once

#include "router/core/job.h"

namespace bloomgrid::router {

// Is told of every batch that a dispatcher finishes, on that dispatcher's loop.
class Meter {
 public:
  virtual ~Meter() = default;
  virtual void record(Operation operation, const Answers& answers, Duration taken) = 0;
};

}  // namespace bloomgrid::router
