#pragma once

#include <functional>
#include <memory>
#include <string>

#include "common/base/access.h"
#include "common/base/scheduler.h"
#include "common/net/stream.h"

namespace bloomgrid::router {

struct Router;

// What one loop of a process serves over HTTP. Used on that loop.
struct HttpSite {
  const Tokens& tokens;
  std::function<bool()> ready;
  std::function<void(Callback<std::string>)> scrape;
  Router* router = nullptr;  // while there is none, there is no API and no status page
};

// See docs/http.md. `site` must outlive the server.
std::unique_ptr<net::Server> serve_http(Scheduler& scheduler, const HttpSite& site);

}  // namespace bloomgrid::router
