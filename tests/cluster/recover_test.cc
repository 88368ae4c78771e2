// etcd is lost or restored, or every replica of a slot is.

#include <gmock/gmock.h>

#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const Words kRecover = {"cluster", "recover"};
const Words kAcceptLoss = {"cluster", "recover", "--accept-data-loss", "--yes"};

class Recover : public ClusterTest {
 protected:
  using ClusterTest::ClusterTest;

  void back_up(Daemon& daemon, const fs::path& folder) {
    daemon.stop();
    fs::copy(folder, backup_.path(), fs::copy_options::recursive);
    daemon.start();
  }

  // Puts back what was backed up, which may be nothing. The daemon is left stopped.
  void restore(Daemon& daemon, const fs::path& folder) {
    daemon.kill();
    fs::remove_all(folder);
    fs::copy(backup_.path(), folder, fs::copy_options::recursive);
  }

  void restore_etcd() {
    restore(cluster.etcd(), cluster.etcd_data());
    cluster.etcd().start();
  }

  // Waits for the map that follows a change to the catalog.
  void change_catalog(const std::function<void()>& change) {
    const std::uint64_t before = cluster.client().cluster_status().epoch;
    change();
    cluster.await([&](const ClusterStatus& now) { return now.epoch > before; });
  }

  Words names() const {
    Words found;
    for (const FilterInfo& filter : cluster.client().list()) found.push_back(filter.name);
    return found;
  }

  const Keys keys = make_keys("key", 10'000);

 private:
  ScratchDir backup_;
};

struct Mishap {
  const char* name;
  bool has_backup;
  bool all_restart;
};

void PrintTo(const Mishap& mishap, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << mishap.name;
}

class RecoverEtcd : public Recover, public testing::WithParamInterface<Mishap> {};

TEST_P(RecoverEtcd, BringsBackTheCatalogAsItWasLastAndCallsNothingMissingMeanwhile) {
  const Filter cleared = start();
  const Client client = cluster.client();
  change_catalog([&] { client.create("dropped", kEverywhere).add("key"); });
  if (GetParam().has_backup) back_up(cluster.etcd(), cluster.etcd_data());
  client.open("dropped").drop();
  cleared.clear();
  change_catalog([&] { client.create("made", kEverywhere).add("key"); });
  for (const char* name : {"keys", "made"}) ASSERT_EQ(failure(add(client.open(name), keys)), "");

  if (GetParam().all_restart) cluster.signal_all(SIGKILL);
  restore_etcd();
  for (std::size_t index = 0; index < 3 && GetParam().all_restart; ++index) {
    cluster.node(index).launch();
    cluster.node(index).await_log("not serving");
    if (index < TestCluster::kRouters) cluster.router(index).start();
  }
  cluster.await([](const ClusterStatus& now) { return now.reason.ends_with("cluster recover\""); });

  // A router answers from its cache until it notices that etcd has changed.
  Socket redis(cluster.resp_port(0));
  std::string reply;
  ASSERT_TRUE(eventually([&] {
    return (reply = redis.ask({"BF.EXISTS", "made", "key"})) != ":1\r\n";
  }));
  EXPECT_THAT(reply, StartsWith("-"));
  EXPECT_THAT(redis.ask({"BF.ADD", "made", "key"}), StartsWith("-"));
  EXPECT_THAT(redis.ask({"BF.RESERVE", "made", "0.01", "100"}), StartsWith("-"));
  expect({"cluster", "rebalance", "--yes"}, 1, "etcd has");
  expect({"cluster", "init"}, 1, "cluster");

  expect({"cluster", "recover", "--dry-run"}, 0, "to rebuild");
  expect(kRecover, 0, "recovered");
  cluster.await(Health::kHealthy);
  EXPECT_TRUE(eventually([&] { return names() == Words{"keys", "made"}; }));
  for (const char* name : {"keys", "made"}) expect_present(keys, name);
  EXPECT_FALSE(client.open("keys").contains("first-0"));
  expect(kRecover, 0, "nothing to recover");
  EXPECT_EQ(client.create("dropped", kEverywhere).add("key"), Answer::kNew);
}

INSTANTIATE_TEST_SUITE_P(, RecoverEtcd,
                         testing::Values(Mishap{"Wiped", false, false},
                                         Mishap{"WipedAndAllRestarted", false, true},
                                         Mishap{"Restored", true, false},
                                         Mishap{"RestoredAndAllRestarted", true, true}),
                         testing::PrintToStringParamName());

class RecoverWithSpare : public Recover {
 protected:
  RecoverWithSpare() : Recover(3, 1) {}
};

TEST_F(RecoverWithSpare, LosesNothingToAnEmptyCatalogInMidMove) {
  ASSERT_EQ(failure(add(start(), keys)), "");
  cluster.client().rebalance({.bytes_per_second = 2'000'000});
  cluster.await([](const ClusterStatus& now) {
    return now.rebalance && now.rebalance->bytes_left < now.rebalance->bytes;
  });
  restore_etcd();
  std::this_thread::sleep_for(3s);  // for the joiner to reach its next source
  expect(kRecover, 0, "recovered");

  cluster.await([](const auto& now) { return !now.rebalance && now.health == Health::kHealthy; });
  for (const std::size_t node : {0, 1}) cluster.node(node).kill();
  expect_present(keys);
}

TEST_F(Recover, DoesNotGiveUpARunningNodeThatHasYetToRegisterAgain) {
  start({.replicas = 1});
  cluster.node(0).kill();
  const ReservedPort no_etcd;
  const std::string address = cluster.node_address(0);
  Daemon unregistered(
      {bloomgrid_binary(), "node", "--etcd=" + no_etcd.address(), "--http-port=0",
       "--rpc-port=" + address.substr(address.find(':') + 1), "--data=" + cluster.data(0).string()},
      "waiting to register");
  unregistered.start();
  restore_etcd();
  cluster.await([](const ClusterStatus& now) { return now.nodes.size() == 2; });
  expect(kAcceptLoss, 0, "slots with no replica left: 0");
}

TEST_F(Recover, LostPartitionsAnswerMaybeAndAreShownUntilTheFilterIsCleared) {
  const Filter filter = start({.replicas = 1});
  ASSERT_EQ(failure(add(filter, keys)), "");
  cluster.node(0).kill();
  expect(kRecover, 1, cluster.node_address(0) + " does not answer");
  expect({"cluster", "remove", cluster.node_address(0), "--yes"}, 1, "--accept-data-loss");
  expect({"cluster", "recover", "--accept-data-loss"}, 1, "\"keys\" loses 34");
  EXPECT_EQ(cluster.client().cluster_status().health, Health::kUnavailable);

  expect(kAcceptLoss, 0, "recovered");
  expect_present(keys);
  cluster.await(Health::kHealthy);
  expect({"cluster", "remove", cluster.node_address(0), "--yes"}, 0, "removed");
  for (const std::size_t node : {1, 2}) cluster.node(node).start();
  expect_present(keys);
  EXPECT_THAT(count(check(filter, make_keys("other", 3000)), Answer::kMaybe),
              testing::AllOf(testing::Gt(800U), testing::Lt(1200U)));
  expect({"cluster", "status"}, 0, "\"keys\" has lost partitions");
  expect({"info", "keys"}, 0, "lost");
  expect({"info", "keys", "--json"}, 0, "\"lost_partitions\":34");

  filter.clear();
  EXPECT_EQ(count(check(filter, keys), Answer::kAbsent), keys.size());
  EXPECT_EQ(filter.info().lost_partitions, 0U);
  EXPECT_THAT(cluster.client().cluster_status().filters_with_losses, testing::IsEmpty());
}

TEST_F(Recover, GivingUpAnOldCopyKeepsAFilterThatItNeverHad) {
  cluster.start_and_init({.replicas = 1});
  back_up(cluster.node(0), cluster.data(0));
  ASSERT_EQ(failure(add(cluster.client().create("keys", kEverywhere), keys)), "");
  // A change to the map records how far each node has come.
  cluster.client().rebalance({.reweight = {{cluster.node_address(1), 2}}});
  cluster.await([](const ClusterStatus& now) { return !now.rebalance; });
  restore(cluster.node(0), cluster.data(0));
  cluster.node(0).launch();
  cluster.await(cluster.node_address(0), NodeState::kFailing);

  expect(kAcceptLoss, 0, "\"keys\" loses 256 ");
  expect_present(keys);
  EXPECT_THAT(cluster.await(Health::kHealthy).filters_with_losses, ElementsAre("keys"));
}

TEST_F(Recover, ALoneSurvivorThatMayHaveBeenDroppedIsNotBelievedOnceEtcdIsLost) {
  const Filter filter = start();
  cluster.node(0).pause();
  await_dropped(0);
  ASSERT_EQ(failure(add(filter, keys)), "");
  // It is to hear no more of the newer maps, which may wait in its sockets.
  cluster.signal_all(SIGKILL);
  restore_etcd();
  for (const std::size_t router : {0, 1}) cluster.router(router).start();
  cluster.node(0).launch();
  cluster.node(0).await_log("not serving");

  expect(kAcceptLoss, 0, "\"keys\" loses 1024 ");
  expect({"cluster", "rebalance", "--replicas=1", "--yes"}, 0, "done in");
  for (const std::size_t node : {1, 2}) {
    expect({"cluster", "remove", cluster.node_address(node), "--yes"}, 0, "removed");
  }
  expect_present(keys);
  EXPECT_EQ(failure(add(filter, keys)), "");
}

}  // namespace
}  // namespace bloomgrid::test
