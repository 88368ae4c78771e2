#pragma once

#include <bloomgrid/client.h>

#include <array>

#include "tests/support/test_etcd.h"

namespace bloomgrid::test {

// etcd, nodes and two routers, as real processes on scratch folders and free loopback ports.
class TestCluster {
 public:
  static constexpr std::size_t kRouters = 2;

  // Starts nothing. The `spares` are numbered after the other nodes.
  explicit TestCluster(std::size_t nodes = 3, std::size_t spares = 0);

  // Starts every process, killing any that runs, and waits until they are ready.
  void start_all();
  // Starts every process, the spares after the cluster is initialised, and waits for health.
  void start_and_init(const ClusterSpec& spec = {});
  // SIGKILL or SIGSTOP, say, to etcd, the nodes and the routers.
  void signal_all(int number);

  [[nodiscard]] Daemon& etcd() { return etcd_.member(); }
  [[nodiscard]] Daemon& node(std::size_t index) { return nodes_.at(index).daemon; }
  [[nodiscard]] Daemon& router(std::size_t index) { return routers_.at(index).daemon; }
  // Waits until a router says that it is the controller.
  [[nodiscard]] std::size_t controller();

  [[nodiscard]] std::filesystem::path data(std::size_t node) const;
  [[nodiscard]] std::filesystem::path etcd_data() const { return etcd_.data(); }
  [[nodiscard]] std::string etcd_url() const { return etcd_.url(); }
  [[nodiscard]] std::string node_address(std::size_t index) const;
  [[nodiscard]] std::string router_address(std::size_t index) const;
  [[nodiscard]] std::uint16_t resp_port(std::size_t router) const;
  // It tries the router `first`, and then the other.
  [[nodiscard]] Client client(std::size_t first = 0,
                              std::chrono::milliseconds timeout = kPatience) const;

  // Waits for a status that satisfies `condition`. Throws, with the last one, if none comes.
  ClusterStatus await(const std::function<bool(const ClusterStatus&)>& condition) const;
  ClusterStatus await(Health health) const;
  // Waits until the node at this address is in this state.
  NodeStatus await(const std::string& address, NodeState state) const;

  // The nodes' and routers' logs of their latest runs.
  [[nodiscard]] std::string logs();

 private:
  struct Server {
    explicit Server(std::vector<std::string> arguments);

    ReservedPort rpc;
    Daemon daemon;
  };

  [[nodiscard]] std::vector<Daemon*> daemons();

  ScratchDir scratch_;
  TestEtcd etcd_;
  std::deque<Server> nodes_;
  std::size_t spares_;
  std::array<ReservedPort, kRouters> resp_ports_;
  std::deque<Server> routers_;
};

}  // namespace bloomgrid::test
