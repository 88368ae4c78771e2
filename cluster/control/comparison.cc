#include "cluster/control/comparison.h"

#include "common/base/gather.h"

namespace bloomgrid::cluster {

void compare_replicas(Scheduler& scheduler, NodeLinks& links, const SlotMap& map,
                      const Verify& request, Duration patience,
                      Callback<std::vector<ReplicaCheck>> done) {
  const auto checks = std::make_shared<std::vector<ReplicaCheck>>();
  Gather calls;
  for (const NodeEntry& node : map.nodes) {
    Verify share = request;
    share.slots &= map.slots_with_member(node.id);
    if (share.slots.none()) continue;
    const auto keep = [checks, address = node.address](Verified verified) {
      checks->push_back({address, verified.pages, verified.lacking});
    };
    links.call(node, share, scheduler.within(patience, calls.branch<Verified>(keep)));
  }
  calls.finish(or_fail<Ok>(done, [done, checks](Ok) { done(std::move(*checks)); }));
}

}  // namespace bloomgrid::cluster
