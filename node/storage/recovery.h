#pragma once

#include "node/memory/holdings.h"
#include "node/storage/group_log.h"
#include "node/storage/log_store.h"
#include "node/storage/page_store.h"

namespace bloomgrid::node {

struct Recovered {
  CheckpointHead checkpoint;
  LogPoint log_end;
  bool log_frees_bits = false;  // so the folder holds some that are needless
};

// Whether a record leaves needless bits on disk.
bool frees_bits(const LogRecord& record);

// Fills empty `holdings` from the last checkpoint and the log after it, writing nothing. Throws
// kDamaged unless all of both is there.
Recovered recover(Holdings& holdings, PageStore& pages, LogStore& log);

}  // namespace bloomgrid::node
