#pragma once

#include <deque>
#include <unordered_map>

#include "cluster/control/store.h"
#include "cluster/model/binding.h"
#include "node/service/core.h"

namespace bloomgrid::node {

// Opens, renames and drops filters as the catalog says. A filter that came back after its drop
// would tell a stale router "absent" of keys in its successor, so none is opened without asking the
// catalog. Used on the node's home loop.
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

  enum class Standing {
    kLive,     // it may be opened
    kSettled,  // and every member has opened it
  };
  // Yields a test of whether a filter has that standing, good until the callback returns.
  using FilterTest = std::function<bool(FilterId)>;
  void read_catalog(Standing standing, Callback<FilterTest> done);

  // Throws kNoMemory.
  void open(const cluster::Binding& binding, std::vector<std::uint32_t> partitions);
  // Takes the binding as its filter's label, if it is newer than the one that the filter has.
  void rename(const cluster::Binding& binding);

 private:
  // Throws kStale or kNoMemory.
  void apply(const cluster::Order& order, const cluster::Binding& binding);
  void drop(FilterId filter);
  void remember(FilterId filter, std::optional<cluster::Binding> fate);
  [[nodiscard]] bool was_dropped(FilterId filter) const;

  Core& core_;
  Scheduler& scheduler_;
  cluster::Store& store_;
  // Filters that were renamed or, with no binding, dropped. It covers the time for which an answer
  // from the catalog or a peer is on its way.
  std::unordered_map<FilterId, std::optional<cluster::Binding>> lately_changed_;
  std::deque<FilterId> change_order_;
};

}  // namespace bloomgrid::node
