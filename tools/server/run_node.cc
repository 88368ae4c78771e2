#include <arpa/inet.h>

#include "cluster/control/etcd_store.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "tools/server/cluster_processes.h"
#include "tools/server/cluster_rules.h"
#include "tools/server/damaged_folder.h"
#include "tools/server/hosted_node.h"
#include "tools/server/machine.h"
#include "tools/server/serve_folder.h"

namespace bloomgrid::tools {
namespace {

constexpr auto kEtcdRetry = std::chrono::milliseconds(250);

bool is_wildcard(const std::string& host) {
  in_addr v4{};
  in6_addr v6{};
  return host.empty() || (inet_aton(host.c_str(), &v4) == 1 && v4.s_addr == INADDR_ANY) ||
         (inet_pton(AF_INET6, host.c_str(), &v6) == 1 && IN6_IS_ADDR_UNSPECIFIED(&v6));
}

const std::string& advertised_host(const NodeOptions& options) {
  return options.advertise ? options.advertise->host : options.listen.bind;
}

void check(const NodeOptions& options) {
  const std::string& host = advertised_host(options);
  if (is_wildcard(host)) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("others cannot reach this node at {}: give --advertise HOST:PORT with "
                            "an address that they can",
                            quote(host)));
  }
  if (ServeFolder::claims(options.data)) {
    throw Error(ErrorCode::kInvalid, fmt::format("the data folder {} belongs to 'bloomgrid serve'",
                                                 quote(options.data.native())));
  }
}

// Waits for etcd. None if a signal came first; null if there is no cluster.
std::optional<cluster::MapPtr> await_map(Host& host, cluster::Store& store) {
  using Read = std::optional<cluster::Entry>;
  for (Instant retry; host.wait_until([&] { return host.loop().now() >= retry; });) {
    const Result<Read> read = attempt([&] {
      return host.await<Read>([&](const auto& done) { store.get(cluster::kMapKey, done); });
    });
    if (read.ok() || !is_passing(read.error().code())) {
      const Read& entry = *read;
      return entry ? cluster::decode_map(entry->value) : nullptr;
    }
    retry = host.loop().now() + kEtcdRetry;
  }
  return std::nullopt;
}

}  // namespace

void run_node(const NodeOptions& options) {
  check(options);
  Host host(options.listen, secure_node(options.listen, advertised_host(options)));
  const net::Tls etcd_tls = secure_etcd(options.etcd, options.listen.security);
  std::optional<HostedNode> node;
  const StopOnExit stop(host);
  host.serve_http({options.listen.bind, options.listen.http_port});
  net::Listener& rpc = host.bind({options.listen.bind, options.listen.rpc_port});
  const std::string address = options.advertise.value_or(rpc.address()).text();
  cluster::Store& store = host.keep(
      0, [&] { return cluster::connect_to_etcd(host.loop(), options.etcd.members, etcd_tls); });

  const node::StorageOptions storage{
      options.data, options.max_memory.value_or(memory_for_bits(usable_memory(), 1))};
  const auto load = [&] { return &node.emplace(host, storage, cluster_rules()); };
  const Result<HostedNode*> loaded = attempt(load);
  if (loaded.is(ErrorCode::kDamaged)) {
    log::warn("{}; asking etcd whether other nodes hold its slots", loaded.error().what());
    const std::optional<cluster::MapPtr> map = await_map(host, store);
    if (!map) return;
    set_damaged_folder_aside(options.data, address, *map, loaded.error());
  }
  HostedNode& running = loaded.is(ErrorCode::kDamaged) ? *load() : **loaded;

  running.start(store, {running.core().id, address, options.zone, options.weight});
  running.serve_rpc(rpc);
  log::info("waiting to register as {}, and to catch up with any other replicas", address);
  if (host.wait_until([&] { return running.ready(); })) {
    host.set_ready();
    log::info("ready: rpc {}, http {}", rpc.address().text(), host.http().address().text());
  }
  host.wait_for_signal();
  running.hand_over();
  host.stop();
  running.checkpoint();
}

}  // namespace bloomgrid::tools
