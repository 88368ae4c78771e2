// Operators resize and restart a cluster while it serves.

#include <gmock/gmock.h>

#include <fstream>

#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"
#include "tests/support/sanitizers.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

// Three nodes and two spares.
class Resize : public ClusterTest {
 protected:
  Resize() : ClusterTest(3, 2) {}

  // Empty pages are not sent, so a move can be slowed only once every page has keys.
  void start_filled(const ClusterSpec& spec = {}) {
    ASSERT_EQ(failure(add(start(spec), filling_)), "");
  }

  NodeStatus node(std::size_t index) const {
    for (const NodeStatus& status : cluster.client().cluster_status().nodes) {
      if (status.address == cluster.node_address(index)) return status;
    }
    return {};
  }

  std::vector<std::uint32_t> slots() const {
    return {node(0).slots, node(1).slots, node(2).slots, node(3).slots, node(4).slots};
  }

  // Returns the command, once part of a move that takes many seconds is done.
  std::unique_ptr<Process> start_slow_move() {
    auto moving =
        std::make_unique<Process>(command({"cluster", "rebalance", "--rate=1MiB", "--yes"}));
    cluster.await([](const ClusterStatus& now) {
      return now.rebalance && now.rebalance->bytes_left < now.rebalance->bytes;
    });
    EXPECT_THAT(slots(), ElementsAre(1024, 1024, 1024, 0, 0));
    return moving;
  }

  void expect_spread_over_five() {
    cluster.await(
        [](const ClusterStatus& now) { return !now.rebalance && now.health == Health::kHealthy; });
    EXPECT_THAT(slots(), testing::Each(testing::AnyOf(614, 615)));
    expect_whole();
  }

  void expect_whole() {
    finish_traffic();
    expect_present(filling_);
    expect({"cluster", "verify"}, 0, "the replicas agree");
  }

 private:
  const Keys filling_ = make_keys("filling", 10'000);
};

// What a move may leave a process holding besides its bits.
constexpr std::uint64_t kBufferBytes = 200'000'000;

std::uint64_t resident_bytes(Daemon& daemon) {
  std::uint64_t pages = 0;
  std::ifstream("/proc/" + std::to_string(daemon.process().pid()) + "/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

// BLOOMGRID_TEST_CAPACITY=1.4e9 makes this the measurement in docs/operations.md.
TEST_F(Resize, GoesFromThreeNodesToFiveAndBackWithNoErrorAndFreesWhatItMoved) {
  const std::uint64_t capacity = asked_capacity().value_or(50'000'000);
  const std::uint64_t bytes =
      start({}, {.capacity = capacity, .error_rate = 0.002, .partitions = 1024}).info().bits / 8;
  const auto pipe_keys = [&](const std::string& verb) {
    Words script = command({});
    script.insert(script.begin(), {"sh", "-c",
                                   R"("$0" bench keys --count )" + std::to_string(capacity / 70) +
                                       R"( | "$0" )" + verb + R"( keys --json "$1")"});
    return run(script).out;
  };
  ASSERT_THAT(pipe_keys("add"), HasSubstr("\"keys\":" + std::to_string(capacity / 70)));
  cluster.client().create("brief", kEverywhere).drop();  // which starts a checkpoint

  // A node's memory and disk, as shares of the filter's size.
  const auto expect_holding = [&](std::size_t index, double share) {
    const auto near = [&](std::uint64_t used) {
      const double excess = static_cast<double>(used) / static_cast<double>(bytes) - share;
      return excess > -0.02 && excess < 0.2;
    };
    NodeStatus now;
    EXPECT_TRUE(
        eventually([&] { return near((now = node(index)).memory_used) && near(now.disk_used); }));
    std::cout << "node " << index << ": " << now.memory_used / 1'000'000 << " MB of bits, "
              << resident_bytes(cluster.node(index)) / 1'000'000 << " MB resident, "
              << now.disk_used / 1'000'000 << " MB on disk\n";
  };
  for (const std::size_t index : {0, 1, 2}) expect_holding(index, 1);
  cluster.await(Health::kHealthy);
  const std::uint64_t resident = resident_bytes(cluster.node(0));
  Traffic& traffic = begin_traffic();
  traffic.add_redis_client();
  for (int i = 0; i < (asked_capacity() ? 40 : 1); ++i) traffic.await_progress();
  traffic.report("before");

  const auto move = [&](std::string_view phase, const RebalanceSpec& spec) {
    const auto began = std::chrono::steady_clock::now();
    const auto megabytes = static_cast<double>(cluster.client().rebalance(spec).bytes) / 1e6;
    cluster.await([](const ClusterStatus& now) { return !now.rebalance; });
    const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
    std::printf("moved %.0f MB in %.1f s: %.0f MB/s\n", megabytes, took.count(),
                megabytes / took.count());
    traffic.report(phase);
  };
  move("to five", {});
  for (const std::size_t index : {0, 1, 2, 3, 4}) expect_holding(index, 0.6);
  if (kMeasuresMemory) {
    EXPECT_LT(resident_bytes(cluster.node(0)), resident - bytes / 3 + kBufferBytes);
  }
  traffic.report("freeing");
  cluster.client().rebalance({.reweight = {{cluster.node_address(0), 0}}});
  move("to three", {.reweight = {{cluster.node_address(1), 0}}});
  for (const std::size_t index : {0, 1}) expect_holding(index, 0);
  EXPECT_THAT(slots(), ElementsAre(0, 0, 1024, 1024, 1024));
  finish_traffic();
  for (const std::size_t index : {0, 1, 2}) cluster.node(index).kill();
  EXPECT_THAT(pipe_keys("check --count"), HasSubstr("\"no\":0"));
}

TEST_F(Resize, FinishesByItselfAfterASourceIsKilled) {
  start_filled();
  begin_traffic();
  const auto moving = start_slow_move();
  cluster.node(0).kill();
  await_dropped(0);
  cluster.node(0).start();
  EXPECT_EQ(moving->wait().status, 0) << moving->err();
  expect_spread_over_five();
}

TEST_F(Resize, SaysThatAKilledTargetBlocksItAndFinishesOnceThatIsBack) {
  start_filled();
  begin_traffic();
  start_slow_move();
  cluster.node(3).kill();
  Process attached(command({"cluster", "rebalance"}));
  const std::string blocker = "blocked: " + cluster.node_address(3) + " is down";
  attached.wait_until([&] { return attached.err().find(blocker) != std::string::npos; });
  cluster.node(3).start();
  EXPECT_EQ(attached.wait().status, 0) << attached.err();
  expect_spread_over_five();
}

TEST_F(Resize, OutlivesTheCommandAndTheController) {
  start_filled();
  begin_traffic();
  start_slow_move();
  cluster.router(cluster.controller()).kill();
  expect({"cluster", "rebalance"}, 0, "attached to the rebalance");
  expect_spread_over_five();
}

TEST_F(Resize, ADryRunARefusalToConfirmAndACancelMoveNothing) {
  start_filled();
  begin_traffic().add_redis_client();
  expect({"cluster", "rebalance", "--dry-run"}, 0, "1024 -> 61");
  expect({"cluster", "rebalance"}, 1, "--yes");
  expect({"cluster", "rebalance", "--cancel"}, 0, "no rebalance is under way");

  Process moving(command({"cluster", "rebalance", "--rate=1", "--yes"}));
  ASSERT_TRUE(eventually([&] { return node(3).memory_used > 0 && node(4).memory_used > 0; }));
  expect({"cluster", "status"}, 0, "rebalancing: ");
  expect({"cluster", "rebalance", "--cancel"}, 0, "cancelled");
  EXPECT_EQ(moving.wait().status, 1);
  EXPECT_THAT(moving.err(), HasSubstr("was cancelled"));
  EXPECT_THAT(slots(), ElementsAre(1024, 1024, 1024, 0, 0));
  EXPECT_TRUE(eventually([&] { return node(3).memory_used + node(4).memory_used == 0; }));

  // No node is still sleeping off that rate.
  expect({"cluster", "rebalance", "--yes"}, 0, "done in");
  expect_spread_over_five();
}

TEST_F(Resize, RefusesAPlanThatCannotWorkAndNamesTheBlocker) {
  start_filled();
  const std::string small = cluster.node_address(3);
  cluster.node(3).start({"--max-memory=2MiB"});
  expect({"cluster", "rebalance", "--yes"}, 1, small + " would need");
  expect({"cluster", "rebalance", "--replicas=6", "--yes"}, 1, "6 replicas need as many nodes");
  expect({"cluster", "drain", "nowhere:1", "--yes"}, 1, "no node has the id or address");
  for (const std::size_t spare : {3, 4}) cluster.node(spare).kill();
  expect({"cluster", "drain", cluster.node_address(0), "--yes"}, 1, "2 would be left");
  expect({"cluster", "remove", cluster.node_address(0), "--yes"}, 1, "2 would be left");
  EXPECT_FALSE(cluster.client().cluster_status().rebalance);
  EXPECT_THAT(slots(), ElementsAre(1024, 1024, 1024, 0, 0));
  EXPECT_EQ(node(0).weight, 1U);
}

TEST_F(Resize, ChangesWeightsAndReplicasWithNoRefusedAdd) {
  start_filled({.replicas = 1});
  begin_traffic().add_redis_client();
  expect({"cluster", "weight", cluster.node_address(4), "4", "--yes"}, 0, "done in");
  EXPECT_THAT(slots(), ElementsAre(128, 128, 128, 128, 512));
  expect({"cluster", "rebalance", "--replicas=3", "--yes"}, 0, "done in");
  EXPECT_EQ(cluster.await(Health::kHealthy).replicas, 3U);
  EXPECT_THAT(slots(), ElementsAre(512, 512, 512, 512, 1024));
  expect({"cluster", "rebalance", "--replicas=2", "--yes"}, 0, "done in");
  EXPECT_THAT(slots(), ElementsAre(256, 256, 256, 256, 1024));
  expect_whole();
}

TEST_F(Resize, RemovesARunningNodeAndADeadOneForGood) {
  start_filled();
  begin_traffic();
  expect({"cluster", "remove", cluster.node_address(0), "--yes"}, 0, "removed");
  EXPECT_EQ(cluster.node(0).stop().status, 0);
  cluster.node(1).kill();
  expect({"cluster", "remove", cluster.node_address(1), "--yes"}, 0, "removed");
  cluster.node(1).launch();
  cluster.node(1).await_log("has been removed");
  EXPECT_EQ(cluster.await(Health::kHealthy).nodes.size(), 3U);
  EXPECT_THAT(slots(), ElementsAre(0, 0, 1024, 1024, 1024));
  expect_whole();
}

using LargeFilter = ClusterTest;

TEST_F(LargeFilter, HasItsMemoryBeforeAFirstBatchCanStallANode) {
  cluster.start_and_init();
  const Filter filter =
      cluster.client().create("keys", {.capacity = 100'000'000, .error_rate = 0.002});
  const std::uint64_t resident = resident_bytes(cluster.node(0));
  EXPECT_GT(resident, filter.info().bits / 8);
}

using Shrink = ClusterTest;

TEST_F(Shrink, DoesWithoutADeadNodeByKeepingFewerReplicas) {
  start_traffic();
  cluster.node(0).pause();
  await_dropped(0);
  const Words remove = {"cluster", "remove", cluster.node_address(0), "--yes"};
  expect(remove, 1, "--replicas");
  expect({"cluster", "rebalance", "--replicas=2", "--yes"}, 0, "done in");
  expect(remove, 0, "removed");
  EXPECT_EQ(cluster.await(Health::kHealthy).nodes.size(), 2U);
  finish_traffic();
}

using RollingRestart = ClusterTest;

TEST_F(RollingRestart, FailsNoCallAndLeavesNoAddUnsure) {
  Traffic& traffic = start_traffic();
  traffic.add_redis_client();
  for (const std::size_t node : {0, 1, 2}) {
    const Outcome stopped = cluster.node(node).stop();
    EXPECT_EQ(stopped.status, 0);
    EXPECT_THAT(stopped.err, HasSubstr("still in 0 slots"));
    traffic.await_progress();
    cluster.node(node).start();
    cluster.await(Health::kHealthy);
  }
  finish_traffic();
}

}  // namespace
}  // namespace bloomgrid::test
