#pragma once

#include <string>
#include <string_view>

#include "cluster/model/binding.h"
#include "cluster/model/slot_map.h"

// The stored forms of schema/cluster.capnp. Decoding throws kDamaged, or kInvalid for a record
// from a newer release.
namespace bloomgrid::cluster {

inline const std::string kMapKey = "map";
inline const std::string kNodesPrefix = "nodes/";
inline const std::string kFiltersPrefix = "filters/";
inline const std::string kPendingPrefix = "pending/";
inline const std::string kCatalogKey = "catalog";  // empty; written as each catalog change ends
inline const std::string kControllerKey = "controller";

// What a node keeps of the cluster in its own folder.
struct StoredRoles {
  MapPtr map;
  SlotSet distrusted;
  WallTime::duration window_lag{};
};

std::string encode(const SlotMap& map);
std::string encode(const Registration& node);
std::string encode(const Binding& binding);
std::string encode(const StoredRoles& roles);

MapPtr decode_map(std::string_view bytes);
Registration decode_registration(std::string_view bytes);
Binding decode_binding(std::string_view bytes);
StoredRoles decode_roles(std::string_view bytes);

}  // namespace bloomgrid::cluster
