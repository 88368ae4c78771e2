#pragma once

#include <cstdint>

#include "common/base/result.h"
#include "node/memory/log_record.h"

namespace bloomgrid::node {

// Counts a node's records from 1, with no gaps.
using LogPosition = std::uint64_t;

// Where changes become durable. Thread-safe; no member waits for the disk, and callbacks run on
// any thread.
class Journal {
 public:
  virtual ~Journal() = default;

  // Asked before a change is made in memory. Fails with kOverloaded while the backlog is at its
  // limit, and with kStorage while the disk refuses writes.
  [[nodiscard]] virtual Status admit() = 0;
  // Queues a record of a change that has been made in memory.
  virtual LogPosition append(const LogRecord& record) = 0;
  // Succeeds once every record appended before this call is synced. Those that wait together
  // share one sync.
  virtual void sync(Callback<Ok> done) = 0;
  // A position that every later start of this node will have reached.
  [[nodiscard]] virtual LogPosition synced_position() const = 0;
  // Succeeds once all that was in memory before this call is durable, merged pages included.
  virtual void checkpoint(Callback<Ok> done) = 0;
};

}  // namespace bloomgrid::node
