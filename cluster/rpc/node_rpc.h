#pragma once

#include <memory>

#include "cluster/model/node_protocol.h"
#include "common/base/access.h"
#include "common/net/loop.h"
#include "common/net/stream.h"
#include "common/net/tls.h"

// The node protocol over Cap'n Proto. Each object is used on one loop.
namespace bloomgrid::cluster {

// Links to nodes at their addresses. One that refuses the credentials counts as unreachable.
std::unique_ptr<NodeLinks> connect_to_nodes(net::Loop& loop, net::Credentials credentials = {});

// Passes to `node` the requests of callers who have one of `tokens`.
std::unique_ptr<net::Server> serve_node_rpc(Scheduler& scheduler, NodeLinks& node,
                                            const Tokens& tokens);

}  // namespace bloomgrid::cluster
