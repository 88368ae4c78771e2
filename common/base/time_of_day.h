#pragma once

#include "common/base/scheduler.h"

namespace bloomgrid {

inline WallTime time_of_day() {
  return std::chrono::floor<WallTime::duration>(std::chrono::system_clock::now());
}

}  // namespace bloomgrid
