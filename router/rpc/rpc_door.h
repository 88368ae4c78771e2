#pragma once

#include "common/net/stream.h"
#include "router/core/router.h"

namespace bloomgrid::router {

// Speaks schema/router.capnp.
std::unique_ptr<net::Server> serve_rpc(Router& router);

}  // namespace bloomgrid::router
