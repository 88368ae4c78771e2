// Nodes come back behind, empty, old or damaged, or do not come back.

#include <gmock/gmock.h>

#include <fstream>

#include "tests/cluster/counting_relay.h"
#include "tests/cluster/traffic.h"

namespace bloomgrid::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

void overwrite(const fs::path& file) {
  const std::string garbage(fs::file_size(file), 'x');
  std::fstream(file, std::ios::in | std::ios::out) << garbage;
}

void overwrite_pages(const fs::path& data) {
  for (const fs::path& file : fs::directory_iterator(data / "pages")) {
    if (file.extension() == ".sst") overwrite(file);
  }
}

std::vector<fs::path> set_aside_in(const fs::path& data) {
  std::vector<fs::path> found;
  for (const fs::path& entry : fs::directory_iterator(data)) {
    if (entry.filename().native().starts_with("damaged-")) found.push_back(entry);
  }
  return found;
}

class Repair : public ClusterTest {
 protected:
  void copy_folder_of(std::size_t node) {
    cluster.node(node).stop();
    fs::copy(cluster.data(node), backup_.path(), fs::copy_options::recursive);
    cluster.node(node).start();
  }

  void restore_folder_of(std::size_t node) {
    cluster.node(node).kill();
    fs::remove_all(cluster.data(node));
    fs::copy(backup_.path(), cluster.data(node), fs::copy_options::recursive);
  }

  // Ends the traffic once all is well, and expects this node alone to have every key.
  void expect_refilled(std::size_t node) {
    cluster.await([](const ClusterStatus& status) {
      return status.health == Health::kHealthy && status.nodes.size() == 3;
    });
    const Keys keys = finish_traffic();
    leave_only(node);
    expect_present(keys);
  }

 private:
  ScratchDir backup_;
};

TEST_F(Repair, AWipedFolderIsANewNodeThatItsPeersRefill) {
  start_traffic();
  cluster.node(0).kill();
  fs::remove_all(cluster.data(0));
  cluster.node(0).start();
  expect_refilled(0);
}

TEST_F(Repair, AnOldCopyCatchesUpBeforeItAnswers) {
  Traffic& traffic = start_traffic();
  copy_folder_of(0);
  cluster.await(Health::kHealthy);
  traffic.await_progress();
  restore_folder_of(0);
  cluster.node(0).start();
  expect_refilled(0);
}

TEST_F(Repair, AnOldCopyOfTheLastReplicaAnswersNothing) {
  const Filter filter = start();
  copy_folder_of(0);
  cluster.await(Health::kHealthy);
  const Keys keys = make_keys("key", 3000);
  ASSERT_EQ(failure(add(filter, keys)), "");
  leave_only(0);
  await_dropped(1);
  await_dropped(2);

  restore_folder_of(0);
  cluster.node(0).launch();
  EXPECT_THAT(cluster.await(cluster.node_address(0), NodeState::kFailing).detail,
              HasSubstr("old copy"));
  EXPECT_EQ(count(check(cluster.client(0, 1s).open("keys"), keys), Answer::kFailed), keys.size());
}

TEST_F(Repair, ADamagedFolderIsSetAsideAndRefilled) {
  start_traffic();
  EXPECT_EQ(cluster.node(0).stop().status, 0);
  overwrite_pages(cluster.data(0));
  cluster.node(0).start();
  EXPECT_THAT(cluster.node(0).log(), HasSubstr("moved the damaged data to"));
  expect_refilled(0);

  const std::vector<fs::path> aside = set_aside_in(cluster.data(0));
  ASSERT_EQ(aside.size(), 1U);
  for (const char* part : {"NODE", "log", "pages"}) EXPECT_TRUE(fs::exists(aside[0] / part));
}

TEST_F(Repair, DamageFoundWhileRunningShowsAsFailingUntilARestartMendsIt) {
  const Filter filter = start();
  cluster.node(0).stop();  // which writes its pages
  cluster.node(0).start();
  cluster.await(Health::kHealthy);
  overwrite_pages(cluster.data(0));
  cluster.client().create("brief", kEverywhere).drop();  // which starts a checkpoint
  EXPECT_THAT(cluster.await(cluster.node_address(0), NodeState::kFailing).detail,
              HasSubstr("damaged"));
  const Keys keys = make_keys("key", 3000);
  EXPECT_EQ(failure(add(filter, keys)), "");

  cluster.node(0).kill();
  overwrite(cluster.data(0) / "NODE");  // so that only its address tells which node it was
  cluster.node(0).start();
  cluster.await(Health::kHealthy);
  leave_only(0);
  expect_present(keys);
}

TEST_F(Repair, ADamagedOnlyReplicaRefusesToStartAndIsLeftAsItIs) {
  start({.replicas = 1});
  cluster.node(0).stop();
  const auto expect_refusal = [&](std::string_view reason) {
    cluster.node(0).launch();
    const Outcome outcome = cluster.node(0).process().wait();
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::AllOf(HasSubstr("is damaged"), HasSubstr(reason)));
    EXPECT_THAT(set_aside_in(cluster.data(0)), testing::IsEmpty());
  };
  overwrite_pages(cluster.data(0));
  expect_refusal("slots have no other in-sync replica");
  overwrite(cluster.data(0) / "NODE");
  expect_refusal("slots have no other in-sync replica");
}

TEST_F(Repair, AReturningNodeCopiesOnlyThePagesThatDiffer) {
  // All that the other two send passes through relays.
  const CountingRelay first(cluster.node_address(1));
  const CountingRelay second(cluster.node_address(2));
  cluster.start_all();
  cluster.node(1).start({"--advertise=" + first.address()});
  cluster.node(2).start({"--advertise=" + second.address()});
  cluster.client().init_cluster({});
  const Filter filter =
      cluster.client().create("keys", {.capacity = 50'000'000, .error_rate = 0.01});
  const std::uint64_t filter_bytes = filter.info().bits / 8;
  ASSERT_EQ(failure(add(filter, make_keys("on every page", 50'000))), "");

  const auto bytes_sent_to_heal = [&] {
    const std::uint64_t before = first.reply_bytes() + second.reply_bytes();
    cluster.node(0).start();
    cluster.await(Health::kHealthy);
    return first.reply_bytes() + second.reply_bytes() - before;
  };
  cluster.node(0).kill();
  const Keys missed = make_keys("missed", 10);
  ASSERT_EQ(failure(add(filter, missed)), "");
  const std::uint64_t returning = bytes_sent_to_heal();
  expect_present(missed);

  cluster.node(0).kill();
  fs::remove_all(cluster.data(0));
  const std::uint64_t wiped = bytes_sent_to_heal();
  std::cout << "of " << filter_bytes << " bytes, sent " << returning << " to a returning node and "
            << wiped << " to a wiped one\n";
  EXPECT_LT(returning, filter_bytes / 10);
  EXPECT_GE(wiped, filter_bytes);
}

class Replacement : public ClusterTest {
 protected:
  Replacement() : ClusterTest(4) {}
};

TEST_F(Replacement, ASpareTakesOverFromANodeThatStaysAway) {
  cluster.start_all();
  cluster.node(3).kill();
  cluster.client().init_cluster({.replace_after = 3s});
  cluster.node(3).start();
  cluster.await(cluster.node_address(3), NodeState::kSpare);
  cluster.client().create("keys", kEverywhere).add("first");
  Traffic traffic(cluster, "keys");
  traffic.await_progress();

  cluster.node(0).kill();
  cluster.await(Health::kHealthy);
  EXPECT_EQ(cluster.await(cluster.node_address(3), NodeState::kUp).slots, 1024U);
  traffic.await_progress();
  const Keys keys = traffic.stop();
  leave_only(0);  // of the first three, which leaves the spare
  expect_present(keys);
}

}  // namespace
}  // namespace bloomgrid::test
