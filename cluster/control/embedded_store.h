#pragma once

#include <filesystem>
#include <memory>

#include "cluster/control/key_space.h"

namespace bloomgrid::cluster {

// The store of a cluster that lives in one process: kept in memory, and synced to a small RocksDB
// before a commit can be seen.
class EmbeddedStore {
 public:
  // Makes the folder if there is none. Throws kDamaged or kStorage.
  explicit EmbeddedStore(const std::filesystem::path& folder);
  ~EmbeddedStore();

  // `scheduler` must outlive this store, and the handle must last while `scheduler` runs.
  [[nodiscard]] std::unique_ptr<Store> handle(Scheduler& scheduler);
  [[nodiscard]] KeySpace snapshot() const;

 private:
  struct State;
  class Handle;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid::cluster
