#pragma once

#include "cluster/model/next_step.h"

namespace bloomgrid::cluster {

// An add that fails may leave its bits on only some of a slot's members. No promise needs them to
// agree, but lookups of that key would depend on who answers, and `cluster verify` would report it
// as it does damage. So once a slot is whole again after a fault, this has its members take each
// other's bits. Used on the controller's loop.
class Reconciler {
 public:
  Reconciler(Scheduler& scheduler, NodeLinks& links, const Rules& rules)
      : scheduler_(scheduler), links_(links), rules_(rules) {}

  // For a time in which this controller was not watching.
  void doubt_every_slot() { doubtful_.set(); }
  // With each round's reports.
  void watch(const SlotMap& map, const Reports& reports);

 private:
  [[nodiscard]] SlotSet troubled(const SlotMap& map, const Reports& reports) const;
  // The slots of nodes that have started since the last round, which may have seen nothing else.
  SlotSet restarted(const SlotMap& map, const Reports& reports);
  void reconcile(const SlotMap& map, const SlotSet& slots);

  Scheduler& scheduler_;
  NodeLinks& links_;
  const Rules rules_;
  SlotSet doubtful_;
  std::map<NodeId, std::uint64_t> runs_;  // as last reported
  Instant calm_since_;
  bool busy_ = false;
};

}  // namespace bloomgrid::cluster
