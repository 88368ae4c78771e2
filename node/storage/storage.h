#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "common/base/ids.h"
#include "common/base/latency.h"
#include "node/memory/holdings.h"

namespace rocksdb {
class Env;
}

namespace bloomgrid::node {

struct StorageOptions {
  std::filesystem::path folder;
  std::uint64_t max_memory_bytes = 0;
  // A log smaller than this never starts a checkpoint.
  std::uint64_t min_checkpoint_bytes = std::uint64_t{64} << 20;
  rocksdb::Env* env = nullptr;  // null for the real file system
};

// A node's data folder: its identity, and holdings that outlive the process.
class Storage {
 public:
  // Makes the folder if there is none, else loads it whole. Throws kDamaged if any part of it
  // fails a check, and kStorage, kNoMemory or kInvalid (a newer format) with the cause.
  explicit Storage(const StorageOptions& options);
  // Ends its threads once what was appended is written. Stores no pages: see Journal::checkpoint.
  ~Storage();

  [[nodiscard]] NodeId node_id() const;
  [[nodiscard]] Holdings& holdings();
  [[nodiscard]] Journal& journal();
  [[nodiscard]] std::uint64_t disk_bytes() const;
  // Of each write and sync of the log.
  [[nodiscard]] const LatencyHistogram& sync_times() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid::node
