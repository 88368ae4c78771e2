#pragma once

#include "common/base/access.h"
#include "common/net/http_server.h"
#include "router/http/request.h"

namespace bloomgrid::router {
struct Router;
}

namespace bloomgrid::router::http {

// Serves a request under /v1, as schema/openapi.yaml has it. May throw its refusal.
net::HttpOutcome serve_api(Router& router, const net::HttpRequest& request, const Target& target,
                           Role role);

}  // namespace bloomgrid::router::http
