#pragma once

#include <map>
#include <set>

#include "cluster/control/catalog.h"
#include "cluster/control/reconciler.h"

namespace bloomgrid::cluster {

// Runs in every router, and acts in the one that holds the election: polls the nodes, hands them
// the map, writes the next one, reconciles replicas, and finishes catalog changes that others have
// left. It knows nothing that it cannot read again, and two acting at once do no harm. Used on one
// loop.
class Controller {
 public:
  Controller(Scheduler& scheduler, Store& store, NodeLinks& links, const Rules& rules);

  void start();

 private:
  struct Heard {
    Report report;
    Instant when;
  };

  void campaign();
  void schedule_round(Duration delay);
  void begin_round();
  void poll_nodes();
  void decide();
  void commit(const MapPtr& next);
  void finish_pending_bindings();

  Scheduler& scheduler_;
  Store& store_;
  NodeLinks& links_;
  const Rules rules_;
  Members members_;
  Catalog catalog_;
  Reconciler reconciler_;
  bool elected_ = false;
  Members::StoredMap stored_;
  Revision catalog_revision_ = 0;
  std::vector<Registration> registered_;
  std::map<NodeId, Heard> heard_;
  std::set<NodeId> being_polled_;
  std::set<std::string> being_finished_;
  std::map<std::string, Revision> pending_last_time_;
};

}  // namespace bloomgrid::cluster
