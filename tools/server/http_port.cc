#include "tools/server/http_port.h"

#include "router/http/http_door.h"
#include "tools/server/host.h"

namespace bloomgrid::tools {

HttpPort::HttpPort(Host& host, const net::Address& address)
    : host_(host), listener_(host.bind(address)) {
  for (std::size_t index = 0; index < host_.loops(); ++index) {
    const auto scrape = [this, index](Callback<std::string> done) {
      host_.monitor().scrape(host_.loop(index), std::move(done));
    };
    sites_.push_back(&host_.keep(index, [&] {
      return std::make_unique<router::HttpSite>(
          router::HttpSite{host_.tokens(), [this] { return host_.ready(); }, scrape});
    }));
  }
  host_.serve(listener_, [this](std::size_t index) {
    return router::serve_http(host_.loop(index), *sites_[index]);
  });
}

void HttpPort::open_door(const std::vector<router::Router*>& routers) {
  for (std::size_t index = 0; index < sites_.size(); ++index) {
    host_.loop(index).run_and_wait([&] { sites_[index]->router = routers[index]; });
  }
}

}  // namespace bloomgrid::tools
