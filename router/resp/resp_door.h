#pragma once

#include "common/base/access.h"
#include "common/net/stream.h"
#include "router/core/router.h"

namespace bloomgrid::router {

// Speaks RedisBloom's commands. Each command sees the earlier ones of its connection. `tokens`
// must outlive the server.
std::unique_ptr<net::Server> serve_resp(Router& router, const Tokens& tokens);

}  // namespace bloomgrid::router
