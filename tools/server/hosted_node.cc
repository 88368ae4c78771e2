#include "tools/server/hosted_node.h"

#include <thread>

#include "cluster/rpc/node_rpc.h"
#include "common/base/log.h"
#include "common/base/units.h"

namespace bloomgrid::tools {

HostedNode::HostedNode(Host& host, const node::StorageOptions& storage, const cluster::Rules& rules)
    : host_(host),
      storage_(storage),
      core_(storage_.node_id(), storage_.holdings(), storage_.journal(), rules, host.loop().now()) {
  log::info("node {} in {} holds {} of at most {}", cluster::to_text(core_.id),
            quote(storage.folder.native()), format_bytes(core_.holdings.arena().used_bytes()),
            format_bytes(storage.max_memory_bytes));
}

void HostedNode::start(cluster::Store& store, const cluster::Registration& self) {
  for (std::size_t index = 0; index < host_.loops(); ++index) {
    net::Loop& loop = host_.loop(index);
    cluster::NodeLinks& peers = host_.keep(
        index, [&] { return cluster::connect_to_nodes(loop, host_.security().to_nodes); });
    if (index == 0) {
      const node::Agent::Options options{self, [this] { return storage_.disk_bytes(); }};
      agent_ = &host_.keep(
          0, [&] { return std::make_unique<node::Agent>(core_, loop, store, peers, options); });
    }
    services_.push_back(&host_.keep(index, [&] {
      return host_.monitor().metered(loop,
                                     std::make_unique<node::Service>(core_, *agent_, loop, peers));
    }));
  }
  host_.monitor().watch(core_, storage_);
  host_.loop().run_and_wait([this] { agent_->start(); });
}

void HostedNode::serve_rpc(net::Listener& listener) {
  host_.serve(listener, [this](std::size_t loop) {
    return cluster::serve_node_rpc(host_.loop(loop), direct_link(loop), host_.security().cluster);
  });
}

bool HostedNode::ready() {
  const auto replica = core_.replica();
  if (!replica->roles()) return agent_->awaits_cluster();
  return (replica->roles()->member & ~replica->proven()).none();
}

void HostedNode::hand_over() {
  using std::chrono::milliseconds;
  // A node stays in a set that would be too small without it, and there may be no controller.
  constexpr auto kPatience = milliseconds(1500);
  constexpr auto kLongest = std::chrono::seconds(10);
  // For peers to hear that it has left, and routers to finish what they have sent it.
  constexpr auto kLinger = milliseconds(100);

  node::RolesPtr roles = core_.replica()->roles();
  if (!roles || roles->map->replicas == 1) return;
  host_.loop().run_and_wait([this] { agent_->leave(); });
  const Instant start = host_.loop().now();
  for (Instant changed = start, now = start;
       roles->holds.any() && now < std::min(changed + kPatience, start + kLongest);) {
    std::this_thread::sleep_for(milliseconds(10));
    now = host_.loop().now();
    const node::RolesPtr latest = core_.replica()->roles();
    if (std::exchange(roles, latest) != latest) changed = now;
  }
  log::info("it is still in {} slots, and leads {}", roles->holds.count(), roles->leads.count());
  std::this_thread::sleep_for(kLinger);
}

void HostedNode::checkpoint() try {
  wait_for<Ok>([this](auto done) { core_.journal.checkpoint(done); });
} catch (const Error& error) {
  log::warn("the next start will replay the log: {}", error.what());
}

}  // namespace bloomgrid::tools
