#include "tests/support/test_cluster.h"

#include <algorithm>

#include "tests/support/eventually.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

std::vector<std::string> command(std::vector<std::string> arguments, const ReservedPort& rpc) {
  arguments.insert(arguments.begin(), bloomgrid_binary());
  arguments.insert(arguments.end(), {"--rpc-port=" + rpc.number(), "--http-port=0", "--threads=2"});
  return arguments;
}

void start(const std::vector<Daemon*>& daemons) {
  for (Daemon* daemon : daemons) daemon->launch();
  for (Daemon* daemon : daemons) daemon->await_ready();
}

}  // namespace

TestCluster::Server::Server(std::vector<std::string> arguments)
    : daemon(command(std::move(arguments), rpc), "ready: rpc ") {}

TestCluster::TestCluster(std::size_t nodes, std::size_t spares) : spares_(spares) {
  const std::string etcd = "--etcd=" + etcd_.urls();
  for (std::size_t index = 0; index < nodes + spares; ++index) {
    nodes_.emplace_back(std::vector<std::string>{"node", etcd, "--data=" + data(index).string()});
  }
  for (const ReservedPort& resp : resp_ports_) {
    routers_.emplace_back(std::vector<std::string>{"router", etcd, "--resp-port=" + resp.number()});
  }
}

void TestCluster::start_all() { start(daemons()); }

void TestCluster::start_and_init(const ClusterSpec& spec) {
  const std::size_t first_spare = nodes_.size() - spares_;
  std::vector<Daemon*> founders = daemons();
  for (std::size_t i = first_spare; i < nodes_.size(); ++i) std::erase(founders, &node(i));
  start(founders);
  client().init_cluster(spec);
  for (std::size_t i = first_spare; i < nodes_.size(); ++i) node(i).start();
  await(Health::kHealthy);
}

void TestCluster::signal_all(int number) {
  for (Daemon* daemon : daemons()) daemon->process().signal(number);
}

std::size_t TestCluster::controller() {
  std::size_t index = 0;
  const auto next_leads = [&] {
    index = (index + 1) % kRouters;
    const std::string log = router(index).log();
    const std::size_t last = log.rfind(" the controller");
    return router(index).process().running() && last != std::string::npos &&
           log.substr(0, last).ends_with("now");
  };
  if (!eventually(next_leads)) throw std::runtime_error("no router is the controller");
  return index;
}

std::filesystem::path TestCluster::data(std::size_t node) const {
  return scratch_.path() / ("node" + std::to_string(node));
}

std::string TestCluster::node_address(std::size_t index) const {
  return nodes_.at(index).rpc.address();
}

std::string TestCluster::router_address(std::size_t index) const {
  return routers_.at(index).rpc.address();
}

std::uint16_t TestCluster::resp_port(std::size_t router) const {
  return static_cast<std::uint16_t>(std::stoi(resp_ports_.at(router).number()));
}

Client TestCluster::client(std::size_t first, std::chrono::milliseconds timeout) const {
  return Client({{router_address(first), router_address((first + 1) % kRouters)}, timeout});
}

ClusterStatus TestCluster::await(const std::function<bool(const ClusterStatus&)>& condition) const {
  const Client asker = client();
  ClusterStatus status;
  if (eventually([&] { return condition(status = asker.cluster_status()); })) return status;
  throw std::runtime_error("gave up waiting; the cluster says: " + status.reason);
}

ClusterStatus TestCluster::await(Health health) const {
  return await([&](const ClusterStatus& status) { return status.health == health; });
}

NodeStatus TestCluster::await(const std::string& address, NodeState state) const {
  const auto matches = [&](const NodeStatus& node) {
    return node.address == address && node.state == state;
  };
  const ClusterStatus status =
      await([&](const ClusterStatus& now) { return std::ranges::any_of(now.nodes, matches); });
  return *std::ranges::find_if(status.nodes, matches);
}

std::string TestCluster::logs() {
  std::string text;
  for (auto* servers : {&nodes_, &routers_}) {
    for (Server& server : *servers)
      text += "== " + server.rpc.address() + "\n" + server.daemon.log();
  }
  return text;
}

std::vector<Daemon*> TestCluster::daemons() {
  std::vector<Daemon*> all = {&etcd()};
  for (auto* servers : {&nodes_, &routers_}) {
    for (Server& server : *servers) all.push_back(&server.daemon);
  }
  return all;
}

}  // namespace bloomgrid::test
