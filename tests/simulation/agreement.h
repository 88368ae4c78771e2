#pragma once

#include "tests/simulation/grid.h"

namespace bloomgrid::sim {

// Whether the members of each slot, which are up, have the very same bits.
bool replicas_agree(Grid& grid);

}  // namespace bloomgrid::sim
