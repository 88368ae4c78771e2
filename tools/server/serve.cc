#include "tools/server/serve.h"

#include <deque>

#include "cluster/rpc/node_rpc.h"
#include "tools/server/hosted_node.h"
#include "tools/server/hosted_router.h"
#include "tools/server/machine.h"
#include "tools/server/serve_folder.h"

namespace bloomgrid::tools {
namespace {

// No slot has a second replica, so there is no pledge to wait out, and little to notice.
constexpr cluster::Rules kRules{.heartbeat = std::chrono::seconds(1), .pledge = Duration::zero()};

// Writes a map with the nodes' present addresses and how far their logs have come, by which the
// next start can tell an old copy.
void write_map(Host& host, ServeFolder& folder, cluster::Members& members,
               const std::vector<cluster::Registration>& registered,
               std::deque<HostedNode>& nodes) {
  const cluster::MapPtr old = folder.map().map;
  cluster::SlotMap map = old ? *old : cluster::first_map(registered, {.replicas = 1});
  if (old) map.epoch = Epoch{raw(old->epoch) + 1};
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    map.nodes[index].address = registered[index].address;
    map.nodes[index].progress = {.log_position = nodes[index].core().journal.synced_position()};
  }
  host.await<std::optional<cluster::Revision>>([&](const auto& done) {
    if (!old) cluster::give_identity(map, host.loop());
    members.write_map(map, folder.map().revision, done);
  });
}

}  // namespace

void serve(const ServeOptions& options) {
  Host host(options.listen, secure_serve(options.listen));
  // Before the ports, so that a second server on this folder is told about the folder.
  ServeFolder folder(options.data, options.nodes);
  host.serve_http({options.listen.bind, options.listen.http_port});
  HostedRouter router(host, options.listen);
  std::deque<HostedNode> nodes;
  const StopOnExit stop(host);

  const bool over_rpc = folder.nodes() > 1;
  const std::uint64_t memory =
      options.max_memory.value_or(memory_for_bits(usable_memory(), folder.nodes()));
  std::vector<cluster::Registration> registered;
  std::vector<net::Listener*> listeners;
  for (unsigned index = 0; index < folder.nodes(); ++index) {
    const node::StorageOptions storage{folder.node_path(index), memory / folder.nodes()};
    node::Core& core = nodes.emplace_back(host, storage, kRules).core();
    folder.check_node(index, core);
    if (over_rpc) listeners.push_back(&host.bind_internal());
    registered.push_back({core.id, over_rpc ? listeners.back()->address().text() : "this process"});
  }

  std::vector<HostedRouter::Access> access(host.loops());
  for (std::size_t loop = 0; loop < host.loops(); ++loop) {
    access[loop] = {&host.keep(loop, [&] { return folder.store().handle(host.loop(loop)); }),
                    &host.keep(loop, [&] {
                      return cluster::connect_to_nodes(host.loop(loop), host.security().to_nodes);
                    })};
  }
  cluster::Members members(host.loop(), *access[0].store, *access[0].nodes);
  write_map(host, folder, members, registered, nodes);
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    nodes[index].start(*access[0].store, registered[index]);
    if (over_rpc) nodes[index].serve_rpc(*listeners[index]);
  }
  for (std::size_t loop = 0; !over_rpc && loop < host.loops(); ++loop) {
    access[loop].nodes = &nodes.front().direct_link(loop);
  }
  const bool nodes_ready =
      host.wait_until([&] { return std::ranges::all_of(nodes, &HostedNode::ready); });
  router.start(access, kRules);
  if (nodes_ready && host.wait_until([&] { return router.informed(); })) router.open_doors();

  host.wait_for_signal();
  host.stop();
  for (HostedNode& node : nodes) node.checkpoint();
}

}  // namespace bloomgrid::tools
