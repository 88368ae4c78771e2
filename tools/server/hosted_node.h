#pragma once

#include "node/service/service.h"
#include "node/storage/storage.h"
#include "tools/server/host.h"

namespace bloomgrid::tools {

// A node on a host's loops. Destroy it after the host has stopped.
class HostedNode {
 public:
  // Loads the folder; throws as node::Storage does.
  HostedNode(Host& host, const node::StorageOptions& storage, const cluster::Rules& rules);

  [[nodiscard]] node::Core& core() { return core_; }
  // `store` is the home loop's.
  void start(cluster::Store& store, const cluster::Registration& self);
  void serve_rpc(net::Listener& listener);
  // The node as a loop of this process reaches it, with no socket.
  [[nodiscard]] cluster::NodeLinks& direct_link(std::size_t loop) { return *services_[loop]; }

  // It is registered, and has caught up in the slots where it is in sync.
  [[nodiscard]] bool ready();
  // Has the controller move its roles to other replicas, and waits while that makes progress.
  void hand_over();
  // Writes the bit pages, so that the next start has no log to replay.
  void checkpoint();

 private:
  Host& host_;
  node::Storage storage_;
  node::Core core_;
  node::Agent* agent_ = nullptr;
  std::vector<cluster::NodeLinks*> services_;
};

}  // namespace bloomgrid::tools
