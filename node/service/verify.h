#pragma once

#include "node/service/merge.h"

namespace bloomgrid::node {

// Compares this member's pages with every other member's. A bit that another has counts as lacking
// only if it does not arrive here soon, so adds under way raise no alarm. Fails with kStale unless
// the node is in sync in the slots throughout, and with kDamaged if it lacks a whole partition.
void verify(const MergeContext& context, const cluster::Verify& request,
            Callback<cluster::Verified> done);

}  // namespace bloomgrid::node
