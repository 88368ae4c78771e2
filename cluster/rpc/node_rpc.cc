#include "cluster/rpc/node_rpc.h"

#include <map>

#include "cluster/rpc/node_codec.h"
#include "common/net/rpc_client.h"
#include "common/net/rpc_server.h"

namespace bloomgrid::cluster {
namespace {

// Longer than any call should take: this only replaces connections that have silently died.
constexpr auto kPatience = std::chrono::seconds(30);
constexpr auto kControlPatience = std::chrono::seconds(5);

// Each has a connection of its own, so that adds held back by a disk delay neither lookups nor
// the heartbeats by which a busy node is told from a dead one.
enum class Lane { kLookups, kAdds, kControl, kOther };

template <typename... Kinds>
bool is_one_of(const NodeRequest& request) {
  return (std::holds_alternative<Kinds>(request) || ...);
}

Lane lane_of(const NodeRequest& request) {
  if (is_one_of<Lookup>(request)) return Lane::kLookups;
  if (is_one_of<Add, Replicate>(request)) return Lane::kAdds;
  return is_one_of<Heartbeat, Poll, GetMap>(request) ? Lane::kControl : Lane::kOther;
}

class RpcLinks final : public NodeLinks {
 public:
  explicit RpcLinks(net::Loop& loop) : loop_(loop) {}

  void send(const Registration& node, NodeRequest request, Callback<NodeReply> done) override {
    const Result<net::RpcClient*> client = attempt([&] { return &at(node, lane_of(request)); });
    if (!client.ok()) return done(client.error());
    (*client)->call<wire::Node>(
        [&](wire::Node::Client& server) {
          auto call = server.callRequest(wire::size_hint(request));
          call.setTo(raw(node.id));
          wire::write(call.initRequest(), request);
          return call.send();
        },
        [](auto& response) { return wire::read(response.getReply()); }, std::move(done));
  }

 private:
  net::RpcClient& at(const Registration& node, Lane lane) {
    std::unique_ptr<net::RpcClient>& client = clients_[node.address][lane];
    if (!client) {
      client =
          std::make_unique<net::RpcClient>(loop_, net::Address::parse(node.address),
                                           lane == Lane::kControl ? kControlPatience : kPatience);
    }
    return *client;
  }

  net::Loop& loop_;
  std::map<std::string, std::map<Lane, std::unique_ptr<net::RpcClient>>> clients_;
};

class NodeService final : public wire::Node::Server {
 public:
  explicit NodeService(NodeLinks& node) : node_(node) {}

  kj::Promise<void> call(CallContext context) override {
    const auto start = [&](Callback<NodeReply> done) {
      const auto params = context.getParams();
      node_.send({.id = NodeId{params.getTo()}}, wire::read(params.getRequest()), std::move(done));
    };
    return net::as_promise<NodeReply>(start).then([context](Result<NodeReply>&& reply) mutable {
      wire::write(context.getResults(capnp::MessageSize{256, 0}).initReply(), reply);
    });
  }

 private:
  NodeLinks& node_;
};

}  // namespace

std::unique_ptr<NodeLinks> connect_to_nodes(net::Loop& loop) {
  return std::make_unique<RpcLinks>(loop);
}

std::unique_ptr<net::Server> serve_node_rpc(Scheduler& scheduler, NodeLinks& node) {
  return net::serve_rpc(scheduler, kj::heap<NodeService>(node));
}

}  // namespace bloomgrid::cluster
