#include "cluster/rpc/node_rpc.h"

#include <map>

#include "cluster/rpc/node_codec.h"
#include "common/base/log.h"
#include "common/net/rpc_server.h"
#include "schema/login.h"

namespace bloomgrid::cluster {
namespace {

// Longer than any call should take: this only replaces connections that have silently died.
constexpr auto kPatience = std::chrono::seconds(30);
constexpr auto kControlPatience = std::chrono::seconds(5);
constexpr auto kWarningInterval = std::chrono::minutes(1);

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
  RpcLinks(net::Loop& loop, net::Credentials credentials)
      : loop_(loop), credentials_(std::move(credentials)) {}

  void send(const Registration& node, NodeRequest request, Callback<NodeReply> done) override {
    Peer& peer = peers_[node.address];
    const Result<net::RpcClient*> client =
        attempt([&] { return &at(peer, node, lane_of(request)); });
    if (!client.ok()) return done(unreachable(peer, client.error().what()));
    (*client)->call<wire::Node, NodeReply>(
        [&](wire::Node::Client& server) {
          auto call = server.callRequest(wire::size_hint(request));
          call.setTo(raw(node.id));
          wire::write(call.initRequest(), request);
          return call.send();
        },
        [](auto& response) { return wire::read(response.getReply()); },
        [this, &peer, done = std::move(done)](Result<NodeReply> reply) {
          // Passed on as it is, a refusal would tell a client that its own token was wrong.
          if (reply.is(ErrorCode::kUnauthenticated)) {
            return done(
                unreachable(peer, fmt::format("{} (--cluster-token-file)", reply.error().what())));
          }
          if (reply.is(ErrorCode::kUnreachable))
            return done(unreachable(peer, reply.error().what()));
          done(std::move(reply));
        });
  }

 private:
  struct Peer {
    std::map<Lane, std::unique_ptr<net::RpcClient>> clients;
    Instant quiet_until;
  };

  // A wrong token or certificate would otherwise look like a node that is down.
  Error unreachable(Peer& peer, const std::string& cause) {
    if (loop_.now() >= peer.quiet_until) {
      log::warn("a node is out of reach: {}", cause);
      peer.quiet_until = loop_.now() + kWarningInterval;
    }
    return {ErrorCode::kUnreachable, cause};
  }

  net::RpcClient& at(Peer& peer, const Registration& node, Lane lane) {
    std::unique_ptr<net::RpcClient>& client = peer.clients[lane];
    if (!client) {
      client = wire::connect(loop_, net::Address::parse(node.address),
                             lane == Lane::kControl ? kControlPatience : kPatience, credentials_);
    }
    return *client;
  }

  net::Loop& loop_;
  const net::Credentials credentials_;
  std::map<std::string, Peer> peers_;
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

std::unique_ptr<NodeLinks> connect_to_nodes(net::Loop& loop, net::Credentials credentials) {
  return std::make_unique<RpcLinks>(loop, std::move(credentials));
}

std::unique_ptr<net::Server> serve_node_rpc(Scheduler& scheduler, NodeLinks& node,
                                            const Tokens& tokens) {
  const auto service = [&node](Role) -> capnp::Capability::Client {
    return kj::heap<NodeService>(node);
  };
  return net::serve_rpc(scheduler, wire::login_service(tokens, service));
}

}  // namespace bloomgrid::cluster
