#pragma once

#include <capnp/capability.h>

#include "common/base/access.h"
#include "router/core/router.h"

namespace bloomgrid::router {

// The Router of schema/router.capnp, which refuses what `role` does not allow.
capnp::Capability::Client rpc_service(Router& router, Role role);

}  // namespace bloomgrid::router
