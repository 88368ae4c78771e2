#include <gmock/gmock.h>

#include <atomic>
#include <mutex>
#include <random>

#include "node/storage/log_commit.h"
#include "tests/node/storage/test_node.h"

namespace bloomgrid::test {
namespace {

using testing::Contains;

struct PowerCut {
  std::string event;
  std::size_t acknowledged = 0;  // how many changes were, by then
  Image image;
};

// Keeps what a power cut would leave before one in `one_in` of a disk's writes and syncs.
class PowerCuts {
 public:
  PowerCuts(FaultyDisk& disk, std::uint64_t seed, std::uint64_t one_in) : random_(seed) {
    disk.watch([this, &disk, one_in](const std::string& event) {
      const std::lock_guard lock(mutex_);
      if (random_() % one_in != 0) return;
      taken.push_back({event, acknowledged, disk.after_power_cut(random_())});
    });
  }

  std::atomic<std::size_t> acknowledged = 0;
  std::vector<PowerCut> taken;  // to be read once the node has stopped

 private:
  std::mutex mutex_;
  std::mt19937_64 random_;
};

// Appends at most one record. Filter 1 has several pages; the others soon grow.
void make_random_change(node::Holdings& holdings, std::mt19937_64& random) {
  const FilterId filter{1 + random() % 3};
  const std::uint64_t choice = random() % 20;
  if (!holdings.find(filter) || choice < 2) {
    holdings.open_partitions(whole_filter(filter, filter == FilterId{1} ? 250'000 : 400, 4));
  } else if (choice == 2) {
    holdings.close_partitions({filter, {static_cast<std::uint32_t>(random() % 4)}});
  } else if (choice == 3) {
    holdings.drop(filter);
  } else if (choice == 4) {
    holdings.set_roles(std::to_string(random()));
  } else {
    // Seeds repeat, so some keys are seen. A batch of one leaves most pages clean.
    add_keys(holdings, filter, random_keys(random() % 50, choice < 12 ? 1 : random() % 2000));
  }
}

class SeededPowerCuts : public testing::TestWithParam<std::uint64_t> {};

// Each life of the node starts from a power cut in the one before.
TEST_P(SeededPowerCuts, LeaveTheExactBitsAndCountsOfAMomentAfterTheLastAcknowledgement) {
  std::mt19937_64 random(GetParam());
  Image start;
  for (int life = 0; life < 3; ++life) {
    TestNode node(start);
    PowerCuts cuts(node.disk(), random(), 16);
    node.start(kSmallLog);
    std::vector<std::size_t> states{node.state()};  // by how many changes were made
    for (int change = 0; change < 150; ++change) {
      make_random_change(node.holdings(), random);
      states.push_back(node.state());
      if (random() % 10 == 0) node.begin_checkpoint();
      if (random() % 2 == 0) continue;
      node.sync();
      cuts.acknowledged = states.size() - 1;
    }
    node.stop();

    ASSERT_GT(cuts.taken.size(), 10);
    for (const PowerCut& cut : cuts.taken) {
      SCOPED_TRACE("life " + std::to_string(life) + ", before " + cut.event);
      const std::vector<std::size_t> allowed(states.begin() + cut.acknowledged, states.end());
      ASSERT_THAT(allowed, Contains(state_of(cut.image)));
    }
    start = cuts.taken[random() % cuts.taken.size()].image;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, SeededPowerCuts, testing::Values(1, 2, 3));

TEST(PowerCut, AtAnyPointInMakingTheFolderLeavesItUsable) {
  TestNode node;
  PowerCuts cuts(node.disk(), 1, 1);
  node.start();
  node.stop();

  ASSERT_GT(cuts.taken.size(), 10);
  for (const PowerCut& cut : cuts.taken) {
    SCOPED_TRACE("before " + cut.event);
    TestNode next(cut.image);
    next.start();
    next.create(kFilter, 100);
    EXPECT_EQ(state_of(next.disk().synced()), next.state());
  }
}

TEST(PowerCut, AShortTornOrGarbageLastCommitIsLeftOutAndTheLogGoesOn) {
  TestNode node;
  node.start();
  node.create(kFilter, 10'000);
  const std::size_t acknowledged = node.state();
  Image image = node.disk().synced();
  node.add(kFilter, 1, 1000);

  const std::string log = files_in(image, "log/", ".log").back();
  const std::string whole = node.disk().synced().at(log);
  constexpr std::size_t kStart = node::kLogBlockBytes;
  for (const std::string& unfinished :
       {whole.substr(0, kStart + 1), whole.substr(0, kStart + 24), whole.substr(0, kStart + 5000),
        std::string(whole).replace(kStart, 512, 512, '\0'),
        std::string(whole).replace(2 * kStart, 512, 512, '\0'),
        whole.substr(0, kStart) + std::string(20'000, 'x')}) {
    image[log] = unfinished;
    TestNode next(image);
    next.start();
    EXPECT_EQ(next.state(), acknowledged);
    next.add(kFilter, 2, 10);
    EXPECT_EQ(state_of(next.disk().synced()), next.state());
  }
}

TEST(PowerCut, ACommitThatAKilledProcessLeftUnsyncedIsSyncedByTheNext) {
  TestNode node;
  node.start();
  node.disk().fail_syncs(true);
  EXPECT_ANY_THROW(node.create(kFilter, 1000));
  node.stop();
  node.disk().fail_syncs(false);
  node.start();
  ASSERT_EQ(node.journal().synced_position(), 1);
  EXPECT_EQ(state_of(node.disk().synced()), node.state());
}

TEST(PowerCut, ARetryDoesNotPutASyncedCommitAtRisk) {
  TestNode node;
  node.start();
  node.checkpoint();
  node.disk().fail_syncs(true, "NODE");
  EXPECT_ANY_THROW(node.create(kFilter, 1000));
  std::atomic<int> log_writes = 0;
  node.disk().watch(
      [&](const std::string& event) { log_writes += event.starts_with("write log"); });
  node.disk().fail_syncs(false);
  EXPECT_TRUE(eventually([&] { return node.journal().admit().ok(); }));
  node.stop();
  EXPECT_EQ(log_writes, 0);
}

// Makes a change in mid-checkpoint: after the filters are described, with most pages yet to copy.
// The change is never synced, and the power fails as soon as the checkpoint is done.
class ChangeDuringCheckpoint : public testing::Test {
 protected:
  void expect_exact_recovery(const std::function<void()>& change) {
    node.start();
    node.create(kFilter, 2'000'000, 4);
    node.add(kFilter, 1, 2000);
    const std::size_t before = node.state();
    std::once_flag once;
    node.disk().watch([&](const std::string& event) {
      if (event == "write pages/draft-0") std::call_once(once, change);
    });
    node.checkpoint();
    node.disk().watch({});

    ASSERT_NE(node.state(), before);
    EXPECT_EQ(state_of(node.disk().synced()), node.state());
    node.checkpoint();
    EXPECT_EQ(state_of(node.disk().synced()), node.state());
  }

  TestNode node;
};

TEST_F(ChangeDuringCheckpoint, KeysWhoseBitsWereCopiedAreCounted) {
  expect_exact_recovery([&] { add_keys(node.holdings(), kFilter, random_keys(2, 2000)); });
}

TEST_F(ChangeDuringCheckpoint, AClosedPartitionStaysClosed) {
  expect_exact_recovery([&] { node.holdings().close_partitions({kFilter, {0, 3}}); });
}

TEST_F(ChangeDuringCheckpoint, AReopenedPartitionStartsEmpty) {
  expect_exact_recovery([&] {
    node.holdings().close_partitions({kFilter, {0, 3}});
    node.holdings().open_partitions(whole_filter(kFilter, 2'000'000, 4));
  });
}

TEST_F(ChangeDuringCheckpoint, AFilterMadeAgainStartsEmpty) {
  expect_exact_recovery([&] {
    node.holdings().drop(kFilter);
    node.holdings().open_partitions(whole_filter(kFilter, 2'000'000, 4));
  });
}

}  // namespace
}  // namespace bloomgrid::test
