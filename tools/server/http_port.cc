#include "tools/server/http_port.h"

#include "common/net/http_server.h"
#include "tools/server/host.h"

namespace bloomgrid::tools {
namespace {

net::HttpResponse answer(const net::HttpRequest& request, bool ready) {
  if (request.target.substr(0, request.target.find('?')) != "/readyz") {
    return {.status = 404, .body = "not found\n"};
  }
  return ready ? net::HttpResponse{.body = "ready\n"}
               : net::HttpResponse{.status = 503, .body = "not ready\n"};
}

}  // namespace

HttpPort::HttpPort(Host& host, const net::Address& address)
    : host_(host), listener_(host.bind(address)) {
  host_.serve(listener_, [this](std::size_t index) {
    return net::serve_http(host_.loop(index),
                           [this](const auto& request) { return answer(request, host_.ready()); });
  });
}

void HttpPort::open_door(const std::vector<router::Router*>& /*routers*/) {}

}  // namespace bloomgrid::tools
