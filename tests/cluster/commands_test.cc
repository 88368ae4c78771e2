// The commands `node`, `router` and `cluster`, as an operator uses them.

#include <gmock/gmock.h>

#include <boost/json/parse.hpp>

#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using testing::HasSubstr;
using ClusterCommands = ClusterTest;

TEST_F(ClusterCommands, ProcessesStartBeforeEtcdSayWhatTheyAwaitAndStopCleanly) {
  for (Daemon* early : {&cluster.node(0), &cluster.router(0)}) {
    early->launch();
    early->await_log("waiting for etcd at 127.0.0.1");
    const Outcome stopped = early->stop();
    EXPECT_EQ(stopped.status, 0);
    EXPECT_THAT(stopped.err, testing::Not(HasSubstr("ready:")));
    early->launch();
    early->await_log("waiting for etcd");
  }
  cluster.etcd().start();
  cluster.node(0).await_ready();
  cluster.router(0).await_ready();
  expect({"cluster", "init"}, 0, "1 node, with 1 replica");
  expect({"create", "keys", "--capacity=1k", "--error-rate=1%"}, 0, "created");
  EXPECT_EQ(cluster.node(0).stop().status, 0);
  EXPECT_EQ(cluster.router(0).stop().status, 0);
}

TEST_F(ClusterCommands, StatusGivesItsVerdictInWordsAndInItsExitCode) {
  const Words status = {"cluster", "status"};
  expect(status, 1, "cannot connect");
  cluster.start_all();
  cluster.node(1).start({"--zone=east-1", "--weight=2"});
  expect(status, 4, "unavailable: the cluster is not initialised");
  expect({"cluster", "init", "--replicas=0"}, 2, "--replicas");
  expect({"cluster", "init", "--replicas=4"}, 1, "4 replicas need as many nodes");
  expect({"cluster", "init", "--replace-after=1h"}, 0, "3 nodes, with 3 replicas");
  expect({"cluster", "init"}, 1, "initialised already");
  cluster.await(Health::kHealthy);
  expect(status, 0, "healthy: ");
  expect(status, 0, "  east-1  up");

  cluster.node(0).kill();
  expect(status, 3, "degraded: ");
  const auto json = boost::json::parse(run(command({"cluster", "status", "--json"})).out);
  EXPECT_EQ(json.at("health"), "degraded");
  ASSERT_EQ(json.at("nodes").as_array().size(), 3U);
  for (const auto& node : json.at("nodes").as_array()) {
    EXPECT_EQ(node.at("state"),
              node.at("address") == cluster.node_address(0).c_str() ? "down" : "up");
  }
  cluster.node(1).kill();
  expect(status, 4, "unavailable: ");
}

TEST_F(ClusterCommands, AnAddFailsOverToTheOtherRouterInMidStream) {
  const Filter filter = start();
  const Keys keys = make_keys("key", 2000);
  Process adding(command({"add", "keys", "--json"}));
  for (std::size_t i = 0; i < keys.size(); ++i) {
    adding.feed(keys[i] + "\n");
    if (i != keys.size() / 2) continue;
    ASSERT_TRUE(eventually([&] { return filter.contains(keys[i]); }));
    cluster.router(0).kill();
  }
  adding.close_input();
  const Outcome outcome = adding.wait();
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  expect_present(keys);
  expect({"check", "keys", keys.back()}, 0, "maybe");
}

TEST(NodeCommand, RefusesWhatCouldNotWork) {
  TestServer server;
  server.stop();
  const ScratchDir scratch;
  const ReservedPort no_etcd;
  const auto expect_refusal = [&](const std::filesystem::path& data, const std::string& flag,
                                  std::string_view cause) {
    const Outcome outcome = run({bloomgrid_binary(), "node", "--etcd=" + no_etcd.address(),
                                 "--rpc-port=0", "--http-port=0", "--data=" + data.string(), flag});
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  };
  expect_refusal(server.data(), "--weight=1", "belongs to 'bloomgrid serve'");
  expect_refusal(server.data() / "node-0", "--weight=1", "belongs to 'bloomgrid serve'");
  for (const char* wildcard : {"--bind=0.0.0.0", "--bind=::", "--advertise=0.0.0.0:7400"}) {
    expect_refusal(scratch.path(), wildcard, "give --advertise");
  }
  expect_refusal(scratch.path(), "--advertise=localhost", "is not HOST:PORT");
  expect_refusal(scratch.path(), "--weight=0", "--weight");
  expect_refusal(scratch.path(), "--weight=1001", "--weight");
  expect_refusal(scratch.path(), "--zone=two words", "--zone");
  EXPECT_TRUE(std::filesystem::is_empty(scratch.path()));
}

}  // namespace
}  // namespace bloomgrid::test
