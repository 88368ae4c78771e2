#pragma once

#include <bloomgrid/cluster_status.h>

#include "cluster/control/store.h"
#include "cluster/model/next_step.h"

namespace bloomgrid::cluster {

// Fills in what first_map() leaves to chance.
void give_identity(SlotMap& map, Scheduler& chance);

// The slot map and the nodes' registrations in the store, and what the nodes say of themselves.
// Used on one loop.
class Members {
 public:
  struct StoredMap {
    MapPtr map;  // null before the cluster is initialised
    Revision revision = 0;
  };

  Members(Scheduler& scheduler, Store& store, NodeLinks& links)
      : scheduler_(scheduler), store_(store), links_(links) {}

  void read_map(Callback<StoredMap> done);
  // Yields the new revision, or none if the map has changed since `replaced`.
  void write_map(const SlotMap& map, Revision replaced, Callback<std::optional<Revision>> done);

  void register_node(const Registration& node, Callback<Ok> done);
  void unregister_node(NodeId node, Callback<Ok> done);
  void read_nodes(Callback<std::vector<Registration>> done);

  // The store's word, and the nodes'. Those that do not answer promptly have no report.
  struct View : StoredMap {
    std::vector<Registration> registered;
    Reports reports;
  };
  void look(Callback<View> done);

  // Makes a cluster of the registered nodes that answer. Fails with kExists if there is one.
  void init(const ClusterSpec& spec, Callback<Ok> done);
  // If the store cannot be read, judges by `last_known`, which may be null, and says so.
  void status(MapPtr last_known, Callback<ClusterStatus> done);

 private:
  void status_without_store(const MapPtr& map, const Error& cause, Callback<ClusterStatus> done);
  void write_node(NodeId node, std::optional<std::string> record, Callback<Ok> done);
  void poll(const std::vector<Registration>& nodes, std::function<void(const Reports&)> done);

  Scheduler& scheduler_;
  Store& store_;
  NodeLinks& links_;
  // Saves decoding a map that has not changed. Revisions start again in a store that was lost.
  std::string last_encoded_;
  MapPtr last_decoded_;
};

}  // namespace bloomgrid::cluster
