#pragma once

#include <bloomgrid/filter_info.h>

#include <span>

#include "router/core/directory.h"
#include "tools/monitor/exposition.h"

namespace bloomgrid::tools {

// Sums over all the filters, and series of their own for at most 60 that matter most. It takes
// only their counters, and their plans from `directory`.
Exposition filter_metrics(std::span<const FilterInfo> filters, const router::Directory& directory);

}  // namespace bloomgrid::tools
