#pragma once

#include "cluster/control/etcd_store.h"
#include "tools/server/serve.h"

// The two kinds of process in a cluster. Each runs until SIGTERM or SIGINT, waits for whatever
// else has yet to start, and throws Error if it cannot start itself.
namespace bloomgrid::tools {

struct NodeOptions {
  std::filesystem::path data;
  cluster::EtcdUrls etcd;
  std::optional<net::Address> advertise;  // default: where it listens
  std::string zone;
  std::uint32_t weight = 1;
  std::optional<std::uint64_t> max_memory;  // for its bits; default: from machine or cgroup
  ListenOptions listen;                     // it has no RESP port
};

// Once it is registered, and has caught up in the slots where it counts as in sync, it logs
// "ready: rpc HOST:PORT, http HOST:PORT".
void run_node(const NodeOptions& options);

struct RouterOptions {
  cluster::EtcdUrls etcd;
  ListenOptions listen;
};

// Once it has read etcd, it logs "ready:" as serve() does.
void run_router(const RouterOptions& options);

}  // namespace bloomgrid::tools
