#pragma once

#include <vector>

#include "common/net/tcp.h"

namespace bloomgrid::router {
struct HttpSite;
struct Router;
}  // namespace bloomgrid::router

namespace bloomgrid::tools {

class Host;

// What a process answers on its HTTP port, from its start on.
class HttpPort {
 public:
  HttpPort(Host& host, const net::Address& address);

  [[nodiscard]] const net::Address& address() const { return listener_.address(); }
  // Adds the API and the status page, over one router for each loop.
  void open_door(const std::vector<router::Router*>& routers);

 private:
  Host& host_;
  net::Listener& listener_;
  std::vector<router::HttpSite*> sites_;  // by loop
};

}  // namespace bloomgrid::tools
