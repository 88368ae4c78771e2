#include <gmock/gmock.h>

#include <atomic>
#include <fstream>
#include <mutex>
#include <thread>

#include "node/storage/log_commit.h"
#include "node/storage/records.h"
#include "node/storage/replayer.h"
#include "tests/node/storage/test_node.h"

namespace bloomgrid::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

// RocksDB's options and MANIFESTs.
constexpr std::uint64_t kOverheadBytes = 256 << 10;

bool is_log_sync(const std::string& event) {
  return event.starts_with("sync log/") && event.ends_with(".log");
}

bool is_checkpoint_write(const std::string& event) {
  return event.starts_with("write pages/draft");
}

// Keeps the threads that come to certain writes or syncs waiting, until it is opened.
class Gate {
 public:
  Gate(FaultyDisk& disk, bool (*stops)(const std::string&)) {
    disk.watch([state = state_, stops](const std::string& event) {
      if (!stops(event)) return;
      ++state->arrivals;
      state->opened.wait(false);
    });
  }
  ~Gate() { open(); }

  void open() {
    state_->opened = true;
    state_->opened.notify_all();
  }
  [[nodiscard]] int arrivals() const { return state_->arrivals; }
  [[nodiscard]] bool is_reached() const {
    return eventually([&] { return arrivals() > 0; });
  }

 private:
  struct State {
    std::atomic<int> arrivals = 0;
    std::atomic<bool> opened = false;
  };
  std::shared_ptr<State> state_ = std::make_shared<State>();
};

class StorageTest : public testing::Test {
 protected:
  void expect_all_is_durable() { EXPECT_EQ(state_of(node.disk().synced()), node.state()); }
  bool admits() { return node.journal().admit().ok(); }
  std::uint64_t disk_bytes() { return node.storage().disk_bytes(); }

  void expect_an_add_waits_for(Gate& gate) {
    add_keys(node.holdings(), kFilter, {42});
    auto outcome = node.begin_sync();
    EXPECT_EQ(outcome.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
    gate.open();
    EXPECT_TRUE(outcome.get().ok());
  }

  // Adds until that fails, and says why.
  std::string add_until_refused() {
    return error_of([&] {
      for (std::uint64_t seed = 100; seed < 1000; ++seed) node.add(kFilter, seed, 1000);
    });
  }

  TestNode node;
};

TEST_F(StorageTest, ANodeKeepsItsIdentityRolesAndFiltersOnTheRealFileSystem) {
  node.options().env = nullptr;
  node.options().folder /= "not/made/yet";
  node.start();
  const NodeId id = node.storage().node_id();
  node.create(kFilter, 100, 2);
  node.holdings().set_roles("primary");
  node.add(kFilter, 1, 5000);
  node.checkpoint();
  add_keys(node.holdings(), kFilter, random_keys(2, 100));
  const std::size_t before = node.state();

  node.start();
  EXPECT_EQ(node.storage().node_id(), id);
  EXPECT_EQ(node.state(), before);
}

TEST_F(StorageTest, ALargeFiltersLogIsReplayedExactly) {
  node.start();
  node.create(kFilter, 4'000'000, 4);
  node.add(kFilter, 1, 1000);
  node.checkpoint();
  node.disk().limit_room(0, "draft");  // keeps the close from causing a checkpoint
  node.add(kFilter, 2, 1000);
  node.holdings().close_partitions({kFilter, {1}});
  node.add(kFilter, 3, 1000);
  node.create(kFilter, 4'000'000, 4);
  // Past its capacity, and more than one round of sorting takes.
  for (std::uint64_t seed = 4; seed < 9; ++seed) node.add(kFilter, seed, 900'000);
  ASSERT_EQ(node.holdings().find(kFilter)->bits.layers(0), 2);
  const std::size_t before = node.state();
  node.start();
  EXPECT_EQ(node.state(), before);
}

TEST_F(StorageTest, ReplayDoesNotCountAgainWhatALargeFilterIncludes) {
  node.start();
  node.create(kFilter, 4'000'000, 4);
  const node::AddKeys keys = add_keys(node.holdings(), kFilter, random_keys(1, 100));
  const std::size_t before = node.state();
  node::Replayer replayer(node.holdings());
  replayer.replay(keys, node.holdings().find(kFilter)->last_position);
  replayer.finish();
  EXPECT_EQ(node.state(), before);
}

TEST_F(StorageTest, ASecondOpenerIsRefused) {
  node.start();
  EXPECT_THAT(error_of([&] { const node::Storage second(node.options()); }),
              AllOf(StartsWith("kStorage"), HasSubstr("in use by another node")));
}

TEST_F(StorageTest, AFileInPlaceOfTheFolderIsRefused) {
  node.options().folder /= "file";
  std::ofstream(node.options().folder) << "text";
  EXPECT_THAT(error_of([&] { node.start(); }),
              AllOf(StartsWith("kStorage"), HasSubstr("as a data folder")));
}

TEST_F(StorageTest, TooLittleMemoryIsRefusedWithTheSizesAndLosesNothing) {
  node.start();
  node.create(kFilter, 2'000'000, 4);
  node.add(kFilter, 1, 100);
  const std::size_t before = node.state();
  for (const char* source : {"the log", "a checkpoint"}) {
    SCOPED_TRACE(source);
    const std::uint64_t enough = std::exchange(node.options().max_memory_bytes, 1 << 20);
    EXPECT_THAT(error_of([&] { node.start(); }), ContainsRegex("^kNoMemory.* 2.* MiB.* 1.* MiB"));
    node.options().max_memory_bytes = enough;
    node.start();
    EXPECT_EQ(node.state(), before);
    node.checkpoint();
  }
}

TEST_F(StorageTest, AddsThatArriveDuringASyncShareTheNext) {
  node.start();
  node.create(kFilter, 1000);
  Gate gate(node.disk(), is_log_sync);
  std::vector<std::future<Status>> outcomes;
  for (Digest key = 0; key < 50; ++key) {
    add_keys(node.holdings(), kFilter, {key});
    outcomes.push_back(node.begin_sync());
    ASSERT_TRUE(gate.is_reached());
  }
  EXPECT_EQ(outcomes[0].wait_for(std::chrono::seconds(0)), std::future_status::timeout);
  gate.open();
  for (auto& outcome : outcomes) EXPECT_TRUE(outcome.get().ok());
  EXPECT_EQ(gate.arrivals(), 2);
}

TEST_F(StorageTest, TheBacklogIsBoundedWhileTheDiskHangs) {
  node.start();
  node.create(kFilter, 100'000);
  Gate gate(node.disk(), is_log_sync);
  const std::vector<Digest> keys = random_keys(1, 100'000);
  for (int batch = 0; batch < 40 && admits(); ++batch) add_keys(node.holdings(), kFilter, keys);
  EXPECT_TRUE(node.journal().admit().is(ErrorCode::kOverloaded));
  gate.open();
  node.sync();
  EXPECT_TRUE(admits());
}

TEST_F(StorageTest, AcknowledgementsWaitForACheckpointThatFallsBehind) {
  node.start(kSmallLog);
  node.create(kFilter, 10'000);
  Gate gate(node.disk(), is_checkpoint_write);
  node.add(kFilter, 1, 8000);
  ASSERT_TRUE(gate.is_reached());
  node.add(kFilter, 2, 100);
  node.add(kFilter, 3, 20'000);
  expect_an_add_waits_for(gate);
}

TEST_F(StorageTest, AcknowledgementsWaitWhenTheTidyingAfterAStartFallsBehind) {
  node.start(kSmallLog);
  node.create(kFilter, 10'000);
  node.stop();
  Gate gate(node.disk(), [](const auto& event) { return event.starts_with("sync pages/"); });
  node.start(kSmallLog);
  ASSERT_TRUE(gate.is_reached());
  node.add(kFilter, 1, 20'000);
  expect_an_add_waits_for(gate);
}

TEST_F(StorageTest, AddsFromSeveralThreadsSurviveTheCheckpointsThatTheyCause) {
  node.start(kSmallLog);
  node.create(kFilter, 200'000, 4);
  std::vector<std::jthread> threads;
  for (std::uint64_t thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (std::uint64_t i = 0; i < 100; ++i) node.add(kFilter, thread * 1000 + i, 1000);
    });
  }
  threads.clear();
  expect_all_is_durable();
}

TEST_F(StorageTest, ACheckpointKeepsTheLogFileOfAnAddThatCameMeanwhile) {
  node.start();
  node.checkpoint();  // waits for the trim that follows a start
  node.create(kFilter, 10'000);
  Gate gate(node.disk(), is_checkpoint_write);
  auto checkpoint = node.begin_checkpoint();
  ASSERT_TRUE(gate.is_reached());
  node.add(kFilter, 1, 100);
  gate.open();
  ASSERT_TRUE(checkpoint.get().ok());
  const std::size_t before = node.state();
  node.start();
  EXPECT_EQ(node.state(), before);
}

// The log's thread may begin that file at any moment.
TEST_F(StorageTest, ACheckpointLeavesAloneTheLogFileOfTheNextRecord) {
  node.start();
  node.create(kFilter, 10'000);
  const std::string next = "log/00000000000000000002.log";
  write_image({{next, ""}}, node.path());
  node.checkpoint();
  EXPECT_THAT(files_in(node.image(), "log/", ".log"), testing::ElementsAre(next));
}

TEST_F(StorageTest, SeenKeysDoNotGrowTheLogWithoutBound) {
  node.start(kSmallLog);
  node.create(kFilter, 10'000);
  for (int round = 0; round < 300; ++round) node.add(kFilter, 1, 2000);
  EXPECT_LT(disk_bytes(), 4 * kSmallLog + kOverheadBytes);
}

TEST_F(StorageTest, OneKeyCommitsCountWithTheirPadding) {
  node.start(kSmallLog);
  node.create(kFilter, 10'000);
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    node.add(kFilter, seed, 1);
    ASSERT_LT(disk_bytes(), 4 * kSmallLog + kOverheadBytes);
  }
}

TEST_F(StorageTest, PaddingCountsAcrossRestarts) {
  node.start();
  node.create(kFilter, 10'000);
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    node.start();
    node.add(kFilter, seed, 1);
  }
  node.start(kSmallLog);
  EXPECT_TRUE(eventually([&] { return std::filesystem::is_empty(node.path() / "log"); }));
}

TEST_F(StorageTest, SupersededPagesDoNotPileUp) {
  node.start(32 * kSmallLog);
  node.create(kFilter, 5'000'000, 4);
  node.add(kFilter, 0, 5000);
  const std::uint64_t bit_bytes = node.holdings().find(kFilter)->bits.plan().bytes();
  for (std::uint64_t round = 1; round < 30; ++round) {
    node.add(kFilter, round, 8);
    node.checkpoint();
    // RocksDB keeps deleted segments until it has finished compacting the manifest's files.
    ASSERT_TRUE(eventually([&] { return disk_bytes() < bit_bytes * 3 / 2 + kOverheadBytes; }));
  }
  expect_all_is_durable();
}

TEST_F(StorageTest, ADropFreesItsPagesAndItsLogUnprompted) {
  node.start();
  node.create(kOther, 1000);
  node.add(kOther, 1, 100);
  node.create(kFilter, 2'000'000, 4);
  node.add(kFilter, 1, 1000);
  node.checkpoint();
  node.add(kFilter, 2, 100'000);
  ASSERT_GT(disk_bytes(), 3 << 20);

  node.holdings().drop(kFilter);
  EXPECT_TRUE(eventually([&] { return disk_bytes() < kOverheadBytes; }));
  expect_all_is_durable();
}

TEST_F(StorageTest, ADropJustBeforeARestartFreesItsDiskToo) {
  node.start();
  node.create(kFilter, 2'000'000, 4);
  node.add(kFilter, 1, 100'000);
  node.holdings().drop(kFilter);
  node.start();
  EXPECT_TRUE(eventually([&] { return disk_bytes() < kOverheadBytes; }));
}

TEST_F(StorageTest, RestartsLeaveNoFilesBehind) {
  const auto files_after_restarts = [&] {
    for (int restart = 0; restart < 5; ++restart) node.start();
    node.stop();
    return node.image().size();
  };
  const std::size_t files = files_after_restarts();
  EXPECT_EQ(files_after_restarts(), files);
}

TEST_F(StorageTest, ACheckpointKeepsPagesAndCountsThatCameFromAPeer) {
  node.start();
  node.create(kFilter, 1000);
  node.checkpoint();
  const auto filter = node.holdings().find(kFilter);
  {
    const std::lock_guard lock(filter->writing);
    const std::vector<std::byte> page(filter->bits.shape(0).bytes(), std::byte{0x11});
    filter->bits.merge_page({}, page, PartitionedFilter::Source::kElsewhere);
    filter->bits.raise_count(0, 0, 300);
  }
  node.checkpoint();
  expect_all_is_durable();
}

TEST_F(StorageTest, TenThousandSmallFiltersCostLittleAndAreNotRewritten) {
  constexpr std::uint64_t kFilters = 10'000;
  node.start(kLargeLog / 4);
  node::OpenPartitions change = whole_filter(kFilter, 100);
  for (std::uint64_t id = 1; id <= kFilters; ++id) {
    change.filter = FilterId{id};
    node.holdings().open_partitions(change);
    add_keys(node.holdings(), change.filter, {id});
  }
  node.checkpoint();
  EXPECT_LT(disk_bytes(), kFilters * (change.plan.bytes() + 300) + kOverheadBytes);

  node.add(kFilter, 1, 10);
  node.disk().limit_room(10'000, "draft");
  node.checkpoint();
  expect_all_is_durable();
}

TEST_F(StorageTest, AFullDiskFailsAddsUntilThereIsRoomAndLeavesNoHole) {
  node.start();
  node.create(kFilter, 100'000);
  node.add(kFilter, 1, 1000);
  const std::size_t acknowledged = node.state();

  node.disk().limit_room(50);
  EXPECT_THAT(error_of([&] { node.create(kOther, 100); }),
              AllOf(StartsWith("kStorage"), HasSubstr("No space left")));
  EXPECT_THAT(error_of([&] { node.add(kFilter, 2, 10); }),
              AllOf(StartsWith("kStorage"), HasSubstr("No space left")));
  EXPECT_TRUE(node.journal().admit().is(ErrorCode::kStorage));
  EXPECT_THAT(error_of([&] { node.checkpoint(); }), StartsWith("kStorage"));
  std::vector<Answer> answers(1000);
  node.holdings().find(kFilter)->bits.lookup(random_keys(1, 1000), answers);
  EXPECT_THAT(answers, testing::Each(Answer::kMaybe));
  EXPECT_EQ(state_of(node.disk().after_power_cut(1)), acknowledged);

  node.disk().lift_limit();
  ASSERT_TRUE(eventually([&] { return admits(); }));
  node.add(kOther, 3, 10);
  expect_all_is_durable();
  node.checkpoint();
  expect_all_is_durable();
}

TEST_F(StorageTest, ACommitNeedsRoomOnlyForItself) {
  node.start();
  node.disk().limit_room(node::kLogBlockBytes, "log/");
  node.create(kFilter, 1000);
  expect_all_is_durable();
}

TEST_F(StorageTest, ADiskThatFillsAtAnyPointLosesNothing) {
  node.start(kSmallLog);
  node.create(kFilter, 100'000, 2);
  for (std::uint64_t room = 20'000; room < 300'000; room += 90'000) {
    SCOPED_TRACE(room);
    node.disk().limit_room(room);
    EXPECT_THAT(add_until_refused(), StartsWith("kStorage"));
    node.disk().lift_limit();
    ASSERT_TRUE(
        eventually([&] { return attempt([&] { return node.add(kFilter, room, 10), 0; }).ok(); }));
    expect_all_is_durable();
  }
}

TEST_F(StorageTest, AFailedSyncIsNotAcknowledged) {
  node.start();
  node.create(kFilter, 1000);
  node.disk().fail_syncs(true);
  EXPECT_THAT(error_of([&] { node.add(kFilter, 1, 10); }),
              AllOf(StartsWith("kStorage"), HasSubstr("Input/output error")));
  node.disk().fail_syncs(false);
  ASSERT_TRUE(eventually([&] { return admits(); }));
  node.add(kFilter, 2, 10);
  expect_all_is_durable();
}

TEST_F(StorageTest, AddsStopAtTheLogsLimitWhileCheckpointsFail) {
  node.start(kSmallLog);
  node.create(kFilter, 100'000);
  node.disk().limit_room(0, "draft");
  EXPECT_THAT(add_until_refused(), AllOf(StartsWith("kStorage"), HasSubstr("No space left")));
  EXPECT_LT(disk_bytes(), 4 * kSmallLog + kOverheadBytes);

  node.disk().lift_limit();
  ASSERT_TRUE(eventually([&] { return admits(); }));
  node.checkpoint();
  expect_all_is_durable();
}

TEST_F(StorageTest, PagesOfAFailedCheckpointGoIntoTheNext) {
  node.start();
  node.create(kFilter, 100'000);
  node.add(kFilter, 1, 1000);
  node.disk().limit_room(1000);
  EXPECT_THAT(error_of([&] { node.checkpoint(); }), StartsWith("kStorage"));
  node.disk().lift_limit();
  node.checkpoint();
  expect_all_is_durable();
}

TEST_F(StorageTest, CheckpointsThatKeepFailingAreLoggedOnce) {
  node.start();
  node.create(kFilter, 1000);
  node.disk().limit_room(0, "draft");
  testing::internal::CaptureStderr();
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(node.begin_checkpoint().get().ok());
  const std::string logged = testing::internal::GetCapturedStderr();
  EXPECT_THAT(logged, ContainsRegex("a checkpoint failed.*No space left"));
  EXPECT_EQ(std::ranges::count(logged, '\n'), 1);
}

TEST_F(StorageTest, ANodeStartsOnAFullDisk) {
  node.start();
  node.create(kFilter, 1000);
  node.add(kFilter, 1, 100);
  const std::size_t before = node.state();
  node.disk().limit_room(0);
  node.start();
  EXPECT_EQ(node.state(), before);
  EXPECT_THAT(error_of([&] { node.add(kFilter, 2, 10); }), StartsWith("kStorage"));
}

TEST(StoredRecords, ThatOfAFilterOfOverATebibyteCanBeRead) {
  const node::StoredFilter huge{.layers = {{.pages = std::vector<node::SegmentId>(17'000'000, 1)}}};
  EXPECT_TRUE(node::decode_filter(node::encode_filter(huge)) == huge);
}

}  // namespace
}  // namespace bloomgrid::test
