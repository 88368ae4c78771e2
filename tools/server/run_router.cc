#include "cluster/control/etcd_store.h"
#include "cluster/rpc/node_rpc.h"
#include "tools/server/cluster_processes.h"
#include "tools/server/cluster_rules.h"
#include "tools/server/hosted_router.h"

namespace bloomgrid::tools {

void run_router(const RouterOptions& options) {
  Host host(options.listen, secure_router(options.listen));
  const net::Tls etcd_tls = secure_etcd(options.etcd, options.listen.security);
  host.serve_http({options.listen.bind, options.listen.http_port});
  HostedRouter router(host, options.listen);
  const StopOnExit stop(host);

  std::vector<HostedRouter::Access> access;
  for (std::size_t index = 0; index < host.loops(); ++index) {
    net::Loop& loop = host.loop(index);
    access.push_back(
        {&host.keep(index,
                    [&] { return cluster::connect_to_etcd(loop, options.etcd.members, etcd_tls); }),
         &host.keep(index,
                    [&] { return cluster::connect_to_nodes(loop, host.security().to_nodes); })});
  }
  router.start(access, cluster_rules());
  if (host.wait_until([&] { return router.informed(); })) router.open_doors();
  host.wait_for_signal();
}

}  // namespace bloomgrid::tools
