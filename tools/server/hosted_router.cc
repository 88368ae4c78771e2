#include "tools/server/hosted_router.h"

#include "cluster/control/controller.h"
#include "common/base/log.h"
#include "common/net/rpc_server.h"
#include "router/core/follower.h"
#include "router/resp/resp_door.h"
#include "router/rpc/rpc_door.h"
#include "schema/login.h"

namespace bloomgrid::tools {

HostedRouter::HostedRouter(Host& host, const ListenOptions& options)
    : host_(host),
      rpc_(host.bind({options.bind, options.rpc_port})),
      resp_(host.bind({options.bind, options.resp_port})) {}

void HostedRouter::start(const std::vector<Access>& access, const cluster::Rules& rules) {
  for (std::size_t index = 0; index < host_.loops(); ++index) {
    routers_.push_back(&host_.keep(index, [&] {
      return std::make_unique<router::Router>(host_.loop(index), *access[index].store,
                                              *access[index].nodes, directory_, rules);
    }));
    host_.monitor().watch(*routers_.back());
  }
  net::Loop& home = host_.loop();
  cluster::Store& store = *access.front().store;
  cluster::NodeLinks& nodes = *access.front().nodes;
  router::Follower& follower = host_.keep(
      0, [&] { return std::make_unique<router::Follower>(home, store, nodes, directory_); });
  cluster::Controller& controller = host_.keep(
      0, [&] { return std::make_unique<cluster::Controller>(home, store, nodes, rules); });
  home.run_and_wait([&] {
    follower.start();
    controller.start();
  });
}

void HostedRouter::open_doors() {
  host_.serve(rpc_, [this](std::size_t loop) {
    const auto service = [this, loop](Role role) {
      return router::rpc_service(*routers_[loop], role);
    };
    return net::serve_rpc(host_.loop(loop), wire::login_service(host_.tokens(), service));
  });
  host_.serve(resp_, [this](std::size_t loop) {
    return router::serve_resp(*routers_[loop], host_.tokens());
  });
  host_.http().open_door(routers_);
  host_.set_ready();
  log::info("ready: rpc {}, resp {}, http {}", rpc_.address().text(), resp_.address().text(),
            host_.http().address().text());
}

}  // namespace bloomgrid::tools
