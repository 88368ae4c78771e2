#pragma once

#include <deque>
#include <unordered_set>

#include "cluster/control/store.h"
#include "node/service/core.h"

namespace bloomgrid::node {

// Opens and drops filters as the catalog says. A filter that came back after its drop would tell a
// stale router "absent" of keys in its successor, so none is opened without asking the catalog.
// Used on the node's home loop.
class Orders {
 public:
  Orders(Core& core, Scheduler& scheduler, cluster::Store& store)
      : core_(core), scheduler_(scheduler), store_(store) {}

  void carry_out(const cluster::Order& order, Callback<Ok> done);

  // For a node that is starting under `map`. It may have confirmed an order and then been restored
  // from an older copy; its peers cannot put that right, as they may not have had theirs yet.
  void redo_pending(const cluster::MapPtr& map, Callback<Ok> done);

  // Opens what every filter of the catalog has in `slots`.
  void open_all(const cluster::MapPtr& map, const SlotSet& slots, Callback<Ok> done);

  // Yields a test of whether a filter may be opened, good until the callback returns.
  using IsLive = std::function<bool(FilterId)>;
  void read_catalog(Callback<IsLive> done);

  void drop(FilterId filter);

 private:
  // Throws kStale or kNoMemory.
  void apply(const cluster::Order& order);

  Core& core_;
  Scheduler& scheduler_;
  cluster::Store& store_;
  // Covers the time between the catalog's answer and its arrival here.
  std::unordered_set<FilterId> lately_dropped_;
  std::deque<FilterId> drop_order_;
};

}  // namespace bloomgrid::node
