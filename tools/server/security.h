#pragma once

#include "cluster/control/etcd_store.h"
#include "common/base/access.h"
#include "tools/server/serve.h"

namespace bloomgrid::tools {

// A process's secrets and certificates, read and checked.
struct Security {
  Tokens clients;
  Tokens cluster;  // for a node's RPC port
  net::Tls listening;
  net::Credentials to_nodes;
};

// Each throws kInvalid for a file that cannot be used, or a listener that would be exposed.
Security secure_serve(const ListenOptions& listen);
Security secure_router(const ListenOptions& listen);
// Others reach the node at `host`.
Security secure_node(const ListenOptions& listen, const std::string& host);
// Null for http://. Throws kInvalid if that would leave this machine, and is not allowed to.
net::Tls secure_etcd(const cluster::EtcdUrls& etcd, const SecurityOptions& options);

}  // namespace bloomgrid::tools
