#pragma once

#include "node/service/orders.h"

namespace bloomgrid::node {

// What a merge works with, on the node's home loop.
struct MergeContext {
  Core& core;
  Scheduler& scheduler;
  cluster::NodeLinks& links;
  Orders& orders;
  // Bits have been merged that only a checkpoint makes durable. A node has one flag for all its
  // merges, since none copies again what another has left in memory.
  bool& unsaved;
  std::uint64_t bytes_compared = 0;
  // If set, gets each page in place of its being merged, and no filter is opened or freed: one of
  // which this node lacks a partition fails the merge with kDamaged.
  std::function<void(HeldFilter&, PageId, const cluster::PageCopy&)> inspect;
};

// Makes this node hold, in `slots`, all that each of `sources` held when the merge began, by ORing
// in the pages that differ. Adds keep arriving meanwhile, so one pass is enough. Fails if the
// slots change from how `roles` has them.
void merge_slots(MergeContext& context, RolesPtr roles, const SlotSet& slots,
                 std::vector<NodeId> sources, Callback<Ok> done);

}  // namespace bloomgrid::node
