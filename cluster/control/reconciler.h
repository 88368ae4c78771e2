#pragma once

#include "cluster/model/next_step.h"

namespace bloomgrid::cluster {

// An add that fails may leave its bits on only some of a slot's members. No promise needs them to
// agree, but lookups of that key would depend on who answers, and `cluster verify` would report it
// as it does damage. So once the cluster is at rest, this has the members of each slot where that
// may have happened take each other's bits.
//
// Those are the slots whose holders have changed, and those of a member that has counted a stray
// add, or has restarted and so forgotten one. Each leaves a lasting mark in a report or the map, so
// none is missed for want of watching, and whatever happens during a repair calls for another. It
// does miss an add that is still on its way from a primary's earlier run when the repair ends, if
// that primary has kept its role. Used on the controller's loop.
class Reconciler {
 public:
  Reconciler(Scheduler& scheduler, NodeLinks& links) : scheduler_(scheduler), links_(links) {}

  // With each round's reports.
  void watch(const SlotMap& map, const Reports& reports);

 private:
  struct NodeMark {
    std::uint64_t run = 0;
    std::uint64_t stray_adds = 0;

    friend bool operator==(const NodeMark&, const NodeMark&) = default;
  };

  // The slots whose marks have changed since the last call.
  SlotSet take_marks(const SlotMap& map, const Reports& reports);
  // The next few doubtful slots, in turn, so that one that cannot be mended holds up no others.
  SlotSet take_portion(const SlotMap& map, const Reports& reports);
  void reconcile(const SlotMap& map, const SlotSet& slots);
  void doubt(const SlotSet& slots, Duration pause);

  Scheduler& scheduler_;
  NodeLinks& links_;
  Epoch marked_epoch_{};
  std::map<NodeId, NodeMark> marks_;
  SlotSet doubtful_;
  std::size_t next_slot_ = 0;
  Instant not_before_;
  bool busy_ = false;
};

}  // namespace bloomgrid::cluster
