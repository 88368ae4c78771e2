#pragma once

#include "cluster/model/draft.h"

namespace bloomgrid::cluster {

// Hands slots from node to node until each load is within 5% or one slot of its fair share (or as
// near as the terms allow), with the fewest moves that can do it. Then it spends up to a fifth more
// on reaching the shares exactly. No slot of `draft` may start with a move that it could do
// without.
void level_loads(Draft& draft);

}  // namespace bloomgrid::cluster
