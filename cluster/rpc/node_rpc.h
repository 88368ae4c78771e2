#pragma once

#include <memory>

#include "cluster/model/node_protocol.h"
#include "common/net/loop.h"
#include "common/net/stream.h"

// The node protocol over Cap'n Proto. Each object is used on one loop.
namespace bloomgrid::cluster {

// Links to nodes at their addresses.
std::unique_ptr<NodeLinks> connect_to_nodes(net::Loop& loop);

// Passes the requests that arrive on its connections to `node`.
std::unique_ptr<net::Server> serve_node_rpc(Scheduler& scheduler, NodeLinks& node);

}  // namespace bloomgrid::cluster
