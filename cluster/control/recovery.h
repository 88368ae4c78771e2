#pragma once

#include <map>

#include "cluster/control/catalog.h"

// What the store should hold, going by what the nodes do. Pure.
namespace bloomgrid::cluster {

using Inventories = std::map<NodeId, Inventory>;

// The newest map that `stored`, which may be null, or any node has. Throws kInvalid if there is
// none, or the nodes belong to several clusters.
MapPtr newest_map(const MapPtr& stored, const Inventories& inventories);

// A catalog entry to write, in place of the one at `replaced`.
struct Amendment {
  Binding binding;
  Revision replaced = 0;
};

// What makes the `catalog` of a store that has gone back name just the filters that the members of
// the newest `map` hold. Slots whose members are all absent say nothing either way.
std::vector<Amendment> amend_catalog(const SlotMap& map, const std::vector<BindingPtr>& catalog,
                                     const Inventories& inventories);

}  // namespace bloomgrid::cluster
