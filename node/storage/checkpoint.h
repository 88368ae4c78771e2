#pragma once

#include <functional>

#include "node/memory/holdings.h"
#include "node/storage/group_log.h"
#include "node/storage/page_store.h"

namespace bloomgrid::node {

// Stores the pages that have changed, while adds go on, and deletes the log and the segments that
// this makes needless. `progress` is told the share that is done, and may throw to give up. A
// failure loses nothing: the pages count as changed again.
void write_checkpoint(Holdings& holdings, GroupLog& log, PageStore& store,
                      const std::function<void(double)>& progress);

}  // namespace bloomgrid::node
