#pragma once

#include <bloomgrid/cluster_change.h>

#include "cluster/control/members.h"

namespace bloomgrid::cluster {

// Operators' orders. Any router can carry one out; the controller does the moving that follows.
// Used on one loop.
class Admin {
 public:
  Admin(Scheduler& scheduler, Store& store, NodeLinks& links, Members& members)
      : scheduler_(scheduler), store_(store), links_(links), members_(members) {}

  void rebalance(const RebalanceSpec& spec, Instant deadline, Callback<RebalancePlan> done);
  void cancel_rebalance(Instant deadline, Callback<Ok> done);
  void remove_node(const std::string& name, Instant deadline, Callback<Ok> done);
  void verify(const SlotSet& slots, bool repair, Instant deadline,
              Callback<std::vector<ReplicaCheck>> done);
  void recover(const RecoverSpec& spec, Callback<Recovery> done);

 private:
  class Recover;
  static Error changed_meanwhile();
  // Has `edit` change a copy of the map, and writes that unless it is the same or `edit` returns
  // false. Starts again if another changes the map first.
  using Edit = std::function<bool(SlotMap&, const Reports&)>;
  void change_map(Edit edit, Instant deadline, Callback<Ok> done);

  Scheduler& scheduler_;
  Store& store_;
  NodeLinks& links_;
  Members& members_;
};

}  // namespace bloomgrid::cluster
