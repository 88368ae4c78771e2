#pragma once

#include <bloomgrid/error.h>

#include <filesystem>
#include <string>

#include "cluster/model/slot_map.h"

namespace bloomgrid::tools {

// Moves the contents of the folder of the node at `address` into a subfolder "damaged-TIME", so
// that it loads as a new node. Does so only if `map`, which may be null, shows another in-sync
// replica of each of the node's slots; otherwise throws `damage` with the reason added.
void set_damaged_folder_aside(const std::filesystem::path& folder, const std::string& address,
                              const cluster::MapPtr& map, const Error& damage);

}  // namespace bloomgrid::tools
