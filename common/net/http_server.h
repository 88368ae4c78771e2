#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/scheduler.h"
#include "common/net/stream.h"

namespace bloomgrid::net {

struct HttpRequest {
  std::string method;
  std::string target;
};

struct HttpResponse {
  unsigned status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
};

using HttpHandler = std::function<HttpResponse(const HttpRequest&)>;

// Speaks HTTP/1.1, with keep-alive.
std::unique_ptr<Server> serve_http(Scheduler& scheduler, HttpHandler handler);

}  // namespace bloomgrid::net
