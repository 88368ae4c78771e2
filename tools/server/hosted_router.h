#pragma once

#include "router/core/router.h"
#include "tools/server/host.h"

namespace bloomgrid::tools {

// A router, with its controller, on a host's loops. Destroy it after the host has stopped.
class HostedRouter {
 public:
  // What one loop reaches the cluster through.
  struct Access {
    cluster::Store* store = nullptr;
    cluster::NodeLinks* nodes = nullptr;
  };

  // Binds its ports.
  HostedRouter(Host& host, const ListenOptions& options);

  void start(const std::vector<Access>& access, const cluster::Rules& rules);
  // It has read the store.
  [[nodiscard]] bool informed() const { return directory_.informed(); }
  // Takes connections, and tells the log and /readyz so.
  void open_doors();

 private:
  Host& host_;
  net::Listener& rpc_;
  net::Listener& resp_;
  router::Directory directory_;
  std::vector<router::Router*> routers_;
};

}  // namespace bloomgrid::tools
