#pragma once

#include "cluster/control/key_space.h"
#include "tests/simulation/network.h"

namespace bloomgrid::sim {

// The store, on the far side of the network: what is lost on the way back has happened all the
// same.
class StoreServer {
 public:
  StoreServer(Timeline& timeline, Network& network);

  // A handle for the process now attached at `party`.
  std::unique_ptr<cluster::Store> connect(Party party, Process& process);

  [[nodiscard]] const cluster::KeySpace& contents() const { return contents_; }
  // Unguarded, and at once.
  cluster::Revision apply(const cluster::Transaction& transaction);

  std::function<void(const cluster::Transaction::Write&)> on_write;
  int hint_loss_percent = 0;
  // Each lease is revoked as soon as it is granted, so every router takes itself for elected.
  bool revokes_leases = false;

 private:
  class Handle;

  Timeline& timeline_;
  Network& network_;
  Process& process_;
  cluster::KeySpace contents_;
  std::map<Party, std::pair<Process*, cluster::Store::Watcher>> watchers_;
};

}  // namespace bloomgrid::sim
