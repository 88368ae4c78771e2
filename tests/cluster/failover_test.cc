// Processes die and hang while keys are being added and looked up.

#include <gmock/gmock.h>

#include <csignal>
#include <regex>

#include "cluster/model/rules.h"
#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr auto kLongerThanAPledge = cluster::Rules{}.pledge + 2s;

// By the controllers' logs. Three nodes are each in all 1,024 slots until one is dropped.
bool dropped_a_node(TestCluster& cluster) {
  return std::regex_search(cluster.logs(), std::regex(R"(has (?!1024)\d+ slots in sync)"));
}

// Each runs once with SIGKILL and once with SIGSTOP.
class Outage : public ClusterTest, public testing::WithParamInterface<int> {
 protected:
  static void strike(Daemon& daemon) { daemon.process().signal(GetParam()); }
  static void revive(Daemon& daemon) { GetParam() == SIGKILL ? daemon.start() : daemon.resume(); }
};

INSTANTIATE_TEST_SUITE_P(Signals, Outage, testing::Values(SIGKILL, SIGSTOP),
                         [](const auto& it) { return it.param == SIGKILL ? "Killed" : "Stopped"; });

TEST_P(Outage, OfANodeLosesNoKeyAndFailsNoCall) {
  Traffic& traffic = start_traffic();
  strike(cluster.node(0));
  traffic.await_progress();
  EXPECT_THAT(cluster.await(Health::kDegraded).reason,
              HasSubstr(cluster.node_address(0) + " is down"));

  revive(cluster.node(0));
  cluster.await([](const ClusterStatus& status) {
    const auto leads_its_share = [](const NodeStatus& node) { return node.primaries > 300; };
    return status.health == Health::kHealthy && std::ranges::all_of(status.nodes, leads_its_share);
  });
  EXPECT_TRUE(dropped_a_node(cluster));
  const Keys keys = finish_traffic();
  leave_only(0);
  expect_present(keys);
}

// Clients send adds to one router and lookups to the other, so each takes its turn.
TEST_P(Outage, OfEitherRouterLosesNoKeyAndFailsNoCall) {
  Traffic& traffic = start_traffic();
  for (std::size_t router = 0; router < TestCluster::kRouters; ++router) {
    strike(cluster.router(router));
    traffic.await_progress();
    revive(cluster.router(router));
  }
  finish_traffic();
}

TEST_P(Outage, OfTheControllerAndANodeTogetherIsHandledByTheOtherRouter) {
  Traffic& traffic = start_traffic();
  const std::size_t controller = cluster.controller();
  strike(cluster.router(controller));
  strike(cluster.node(1));
  traffic.await_progress();
  EXPECT_THAT(cluster.router(1 - controller).log(), HasSubstr("now the controller"));

  revive(cluster.router(controller));
  revive(cluster.node(1));
  cluster.await(Health::kHealthy);
  finish_traffic();
}

TEST_P(Outage, OfEverythingAtOnceLosesNoKey) {
  start_traffic();
  cluster.signal_all(GetParam());
  if (GetParam() == SIGKILL) {
    cluster.start_all();
  } else {
    std::this_thread::sleep_for(kLongerThanAPledge);
    cluster.signal_all(SIGCONT);
  }
  cluster.await(Health::kHealthy);
  finish_traffic();
}

TEST_P(Outage, OfEtcdFailsNoCallAndDropsNoNode) {
  const char* seconds = std::getenv("BLOOMGRID_TEST_ETCD_OUTAGE_SECONDS");
  Traffic& traffic = start_traffic();
  strike(cluster.etcd());
  std::this_thread::sleep_for(seconds != nullptr ? std::chrono::seconds(std::stoi(seconds))
                                                 : kLongerThanAPledge);
  traffic.await_progress();
  const Keys late = make_keys("from a new client", 1000);
  EXPECT_EQ(count(add(cluster.client().open("keys"), late), Answer::kNew), late.size());
  expect_present(late);
  EXPECT_THAT(cluster.await(Health::kDegraded).reason, HasSubstr("etcd at 127.0.0.1"));

  revive(cluster.etcd());
  static_cast<void>(cluster.controller());
  std::this_thread::sleep_for(cluster::Rules{}.suspicion);  // time for it to drop one
  finish_traffic();
  cluster.await(Health::kHealthy);
  EXPECT_FALSE(dropped_a_node(cluster));
}

using Failover = ClusterTest;

TEST_F(Failover, WithTwoOfThreeNodesDownAddsAreRefusedAndLookupsAreRight) {
  start_traffic();
  const Keys keys = finish_traffic();
  leave_only(2);
  expect_present(keys);
  const Keys others = make_keys("other", 1000);
  EXPECT_EQ(count(check(cluster.client().open("keys"), others), Answer::kAbsent), others.size());
  EXPECT_THAT(cluster.await(Health::kUnavailable).reason, HasSubstr("refuse adds"));

  await_dropped(0);
  await_dropped(1);
  const Answers refused = add(cluster.client(0, 1s).open("keys"), others);
  EXPECT_EQ(count(refused, Answer::kFailed), others.size());
  EXPECT_THAT(failure(refused), HasSubstr("in sync"));

  cluster.node(0).start();
  const Filter filter = cluster.client().open("keys");
  EXPECT_TRUE(eventually([&] { return !add(filter, others).error; }));
}

TEST_F(Failover, ASlotWithNoReplicaFailsOnlyItsOwnKeys) {
  const Keys keys = make_keys("key", 3000);
  ASSERT_EQ(failure(add(start({.replicas = 1}), keys)), "");
  cluster.node(0).kill();
  EXPECT_THAT(cluster.await(Health::kUnavailable).reason, HasSubstr("no live in-sync replica"));

  const Filter filter = cluster.client(0, 2s).open("keys");
  const Answers found = check(filter, keys);
  EXPECT_EQ(count(found, Answer::kAbsent), 0U);
  EXPECT_THAT(count(found, Answer::kFailed), testing::AllOf(testing::Gt(800U), testing::Lt(1200U)));
  const Answers added = add(filter, keys);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    ASSERT_EQ(added.keys[i], found.keys[i] == Answer::kMaybe ? Answer::kSeen : Answer::kFailed);
  }
  cluster.node(0).start();
  expect_present(keys);
}

TEST_F(Failover, ClientsRacingThroughTwoRoutersGetOneNewForEachKey) {
  start();
  const Keys keys = make_keys("key", 20'000);
  std::vector<std::atomic<int>> winners(keys.size());
  const auto race = [&](std::size_t racer) {
    const Filter filter = cluster.client(racer % 2).open("keys");
    for (std::size_t first = 0; first < keys.size(); first += 100) {
      const Answers answers = add(filter, Keys(keys.begin() + first, keys.begin() + first + 100));
      ASSERT_EQ(failure(answers), "");
      for (std::size_t i = 0; i < 100; ++i) winners[first + i] += answers.keys[i] == Answer::kNew;
    }
  };
  std::vector<std::jthread> racers;
  for (std::size_t racer = 0; racer < 6; ++racer) racers.emplace_back(race, racer);
  racers.clear();
  EXPECT_EQ(std::count(winners.begin(), winners.end(), 1), keys.size());
}

TEST_F(Failover, FiltersAreCreatedClearedAndDroppedWithANodeDown) {
  const Keys keys = make_keys("key", 3000);
  const Keys later = make_keys("later", 3000);
  const Filter cleared = start();
  const Filter dropped = cluster.client(0).create("dropped", kEverywhere);
  ASSERT_EQ(failure(add(cleared, keys)) + failure(add(dropped, keys)), "");
  const Filter seen_from_afar = cluster.client(1).open("keys");

  cluster.node(0).kill();
  cleared.clear();
  dropped.drop();
  ASSERT_EQ(failure(add(cluster.client(0).create("made", kEverywhere), keys)), "");
  ASSERT_EQ(failure(add(seen_from_afar, later)), "");

  const auto expect_changes = [&] {
    expect_present(later);
    EXPECT_EQ(count(check(seen_from_afar, keys), Answer::kAbsent), keys.size());
    EXPECT_EQ(count(check(cluster.client(1).open("made"), keys), Answer::kMaybe), keys.size());
    EXPECT_THAT([&] { return cluster.client(1).open("dropped").contains("key-0"); },
                testing::ThrowsMessage<Error>(HasSubstr("no filter named")));
  };
  expect_changes();
  cluster.node(0).start();
  const ClusterStatus healed = cluster.await(Health::kHealthy);
  for (const NodeStatus& node : healed.nodes) {
    EXPECT_EQ(node.memory_used, healed.nodes[0].memory_used);
  }
  leave_only(0);
  expect_changes();
}

TEST_F(Failover, TheControllerFinishesAClearWhoseRouterDiedHalfWay) {
  const Keys keys = make_keys("key", 3000);
  ASSERT_EQ(failure(add(start(), keys)), "");
  const auto is_pending = [&] {
    return !run({"etcdctl", "--endpoints=" + cluster.etcd_url(), "get", "/bloomgrid/pending/keys"})
                .out.empty();
  };
  cluster.node(0).pause();  // which holds the clear up until the node is dropped
  Process clearing(
      {bloomgrid_binary(), "clear", "keys", "--yes", "--server=" + cluster.router_address(0)});
  ASSERT_TRUE(eventually(is_pending));
  cluster.router(0).kill();
  clearing.signal(SIGKILL);

  ASSERT_TRUE(eventually([&] { return !is_pending(); }));
  EXPECT_EQ(count(add(cluster.client(1).open("keys"), keys), Answer::kNew), keys.size());
}

TEST_F(Failover, ABulkLoadAloneDropsNoNode) {
  start({}, {.capacity = 200'000'000, .error_rate = 0.002});
  const Outcome load =
      run({"bash", "-c", R"("$0" bench keys --count 20M | "$0" add keys --json --server "$1")",
           bloomgrid_binary(), cluster.router_address(0)});
  EXPECT_THAT(load.out, HasSubstr(R"("keys":20000000)")) << load.err;
  cluster.await(Health::kHealthy);
  EXPECT_FALSE(dropped_a_node(cluster));
}

TEST_F(Failover, ACreateTooBigForOneReplicaLeavesNothingBehind) {
  cluster.start_all();
  cluster.node(2).start({"--max-memory=32MiB"});
  const Client client = cluster.client();
  client.init_cluster({});
  cluster.await(Health::kHealthy);

  EXPECT_THAT([&] { client.create("keys", {.capacity = 50'000'000, .error_rate = 0.01}); },
              testing::Throws<Error>(testing::Property(&Error::code, ErrorCode::kNoMemory)));
  EXPECT_TRUE(cluster.client(1).list().empty());
  for (const NodeStatus& node : cluster.await(Health::kHealthy).nodes) {
    EXPECT_EQ(node.memory_used, 0U);
  }
  EXPECT_EQ(client.create("keys", kEverywhere).add("key"), Answer::kNew);
}

}  // namespace
}  // namespace bloomgrid::test
