#include "common/filter/partitioned_filter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>
#include <thread>

#include "tests/common/filter/test_filter.h"

namespace bloomgrid {
namespace {

using Source = PartitionedFilter::Source;

constexpr FilterSpec kGrowing{.capacity = 200, .error_rate = 0.05, .partitions = 4};
constexpr FilterSpec kManyPages{.capacity = 400'000, .error_rate = 0.002, .partitions = 2};
constexpr Mark kNew = Mark::stored(0, true);
constexpr Mark kSeen = Mark::stored(0, false);

std::vector<Digest> keys_with_repeats(std::size_t count) {
  const auto pool = digests(0, count);
  std::mt19937_64 random(1);
  std::vector<Digest> keys;
  while (keys.size() < count) {
    keys.push_back(!keys.empty() && random() % 8 == 0 ? keys.back() : pool[random() % count]);
  }
  return keys;
}

void copy_pages(const TestFilter& from, TestFilter& to, Source source) {
  for (const PageId id : from.pages()) {
    to.filter.open(id.partition, id.layer + 1);
    to.filter.merge_page(id, from.filter.page(id), source);
  }
}

TEST(Add, OnlyTheFirstCopyOfAKeyInABatchIsNew) {
  TestFilter subject(kGrowing);
  EXPECT_EQ(subject.add({7, 7, 8, 7}), (std::vector{kNew, kSeen, kNew, kSeen}));
  EXPECT_EQ(subject.info().inserted, 2U);
  EXPECT_TRUE(subject.add({}).empty());
  EXPECT_TRUE(subject.lookup({}).empty());
}

TEST(Add, ABatchDecidesAsItsKeysWouldOneAtATime) {
  const auto keys = keys_with_repeats(5003);
  const auto probes = digests(0, 10'000);
  for (const Layout layout : {Layout::kBalanced, Layout::kFast, Layout::kClassic}) {
    for (const std::uint32_t expansion : {0, 1, 2}) {
      const FilterSpec spec{500, 0.05, layout, expansion, 5};
      TestFilter batched(spec);
      TestFilter singly(spec);
      batched.filter.close(2);
      singly.filter.close(2);

      std::vector<Mark> marks(keys.size());
      std::ranges::transform(keys, marks.begin(), [&](Digest key) { return singly.add({key})[0]; });
      EXPECT_TRUE(batched.add(keys) == marks);
      EXPECT_TRUE(batched.same_bits_and_counts(singly));

      std::vector<Answer> answers(probes.size());
      std::ranges::transform(probes, answers.begin(),
                             [&](Digest key) { return singly.lookup({key})[0]; });
      EXPECT_TRUE(batched.lookup(probes) == answers);
    }
  }
}

TEST(Add, AFilterThatMayNotGrowRefusesTheKeyAfterItsCapacity) {
  TestFilter subject(FilterSpec{.capacity = 2, .error_rate = 0.01, .expansion = 0});
  EXPECT_EQ(subject.add({1, 2, 3, 1}), (std::vector{kNew, kNew, Mark::full(), kSeen}));
  EXPECT_EQ(subject.lookup({3})[0], Answer::kAbsent);
}

TEST(Add, AFullLayerIsFollowedByALargerOne) {
  TestFilter subject(FilterSpec{.capacity = 2, .error_rate = 0.01, .expansion = 3});
  EXPECT_EQ(subject.add({1, 2, 3, 1, 3}),
            (std::vector{kNew, kNew, Mark::stored(1, true), kSeen, Mark::stored(1, false)}));
  EXPECT_EQ(subject.info().current_capacity, 2U + 6U);
}

TEST(Add, NewKeysGoToTheLastLayerThoughAnEarlierOneHasRoom) {
  TestFilter subject(kGrowing);
  subject.add({1});
  subject.filter.open(0, 3);
  EXPECT_EQ(subject.add({1, 2}), (std::vector{kSeen, Mark::stored(2, true)}));
}

TEST(Add, WithoutMemoryForALayerNewKeysAreRefusedUntilThereIsSome) {
  TestFilter subject(plan_filter({.capacity = 1, .error_rate = 0.01}), 4096);
  const std::uint64_t rest = 4096 - subject.arena.used_bytes();
  ASSERT_TRUE(subject.arena.charge(rest));
  EXPECT_EQ(subject.add({1, 2, 1}), (std::vector{kNew, Mark::no_memory(), kSeen}));
  subject.arena.refund(rest);
  EXPECT_EQ(subject.add({2})[0], Mark::stored(1, true));
}

TEST(Partitions, OneThatIsNotOpenIsNeverSaidToLackAKey) {
  TestFilter subject(kGrowing);
  const auto keys = digests(0, 2000);
  auto applied = subject.add(keys);
  subject.filter.close(1);

  const auto answers = subject.lookup(keys);
  const auto marks = subject.add(keys);
  subject.filter.replay(keys, applied);
  subject.filter.apply(keys, applied);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const bool is_closed = partition_of(keys[i], 4) == 1;
    ASSERT_EQ(answers[i], is_closed ? Answer::kFailed : Answer::kMaybe);
    ASSERT_EQ(subject.lookup({keys[i]})[0], answers[i]);
    ASSERT_EQ(marks[i] == Mark::not_held(), is_closed);
    ASSERT_EQ(applied[i] == Mark::not_held(), is_closed);
  }
  EXPECT_EQ(subject.filter.layers(1), 0U);
}

TEST(Partitions, ClosingForgetsEverythingAndFreesTheMemory) {
  TestFilter subject(kGrowing);
  const TestFilter fresh(kGrowing);
  subject.add_range(0, 2000);
  for (std::uint32_t partition = 0; partition < 4; ++partition) {
    subject.filter.close(partition);
    subject.filter.open(partition, 1);
  }
  EXPECT_TRUE(subject.same_bits_and_counts(fresh));
  EXPECT_EQ(subject.filter.dirty_bytes(), 0U);
  EXPECT_EQ(subject.arena.used_bytes(), fresh.arena.used_bytes());
}

TEST(Partitions, AnOpenThatFailsChangesNothing) {
  TestFilter subject(plan_filter(kGrowing), 100'000);
  const std::uint64_t used = subject.arena.used_bytes();
  EXPECT_EQ(thrown_by([&] { subject.filter.open(0, 20); }), ErrorCode::kNoMemory);
  EXPECT_EQ(thrown_by([&] { subject.filter.open(0, kMaxLayers + 1); }), ErrorCode::kFull);
  EXPECT_EQ(thrown_by([&] { subject.filter.open(4, 1); }), ErrorCode::kInvalid);
  EXPECT_EQ(subject.filter.layers(0), 1U);
  EXPECT_EQ(subject.arena.used_bytes(), used);
  EXPECT_EQ(thrown_by([] { TestFilter(plan_filter(kGrowing), 10); }), ErrorCode::kNoMemory);
}

TEST(Apply, MakesAReplicaEqualAndMayBeRepeated) {
  TestFilter primary(kGrowing);
  TestFilter backup(kGrowing);
  const auto keys = keys_with_repeats(5000);
  const auto decided = primary.add(keys);

  auto marks = decided;
  backup.filter.apply(keys, marks);
  EXPECT_TRUE(marks == decided);
  backup.filter.apply(keys, marks);
  EXPECT_TRUE(std::ranges::none_of(marks, &Mark::is_new));
  EXPECT_TRUE(backup.same_bits_and_counts(primary));
}

TEST(Apply, StoresASeenKeyPastTheLimitAndSkipsARefusedOne) {
  TestFilter backup(FilterSpec{.capacity = 1, .error_rate = 0.01, .expansion = 0});
  const std::vector<Digest> keys = {1, 2, 3, 4};
  std::vector marks = {kNew, kSeen, Mark::no_memory(), Mark::stored(63, true)};
  backup.filter.apply(keys, marks);
  EXPECT_EQ(marks, (std::vector{kNew, kNew, Mark::no_memory(), Mark::full()}));
  EXPECT_EQ(backup.lookup(keys),
            (std::vector{Answer::kMaybe, Answer::kMaybe, Answer::kAbsent, Answer::kAbsent}));
}

TEST(Replay, RestoresBitsAndCountsWhateverThePagesHeld) {
  TestFilter original(kGrowing);
  const auto keys = keys_with_repeats(5000);
  const auto marks = original.add(keys);

  TestFilter from_nothing(kGrowing);
  from_nothing.filter.replay(keys, marks);
  EXPECT_TRUE(from_nothing.same_bits_and_counts(original));
  EXPECT_EQ(from_nothing.filter.take_dirty_pages(), original.pages());

  TestFilter from_pages(kGrowing);
  copy_pages(original, from_pages, Source::kOwnDisk);
  from_pages.filter.replay(keys, marks);
  EXPECT_TRUE(from_pages.same_bits_and_counts(original));
}

TEST(Replay, ThrowsRatherThanDropAKey) {
  TestFilter subject(plan_filter(kGrowing), 100'000);
  const std::vector<Digest> keys = {1};
  const std::vector marks = {Mark::stored(20, true)};
  EXPECT_EQ(thrown_by([&] { subject.filter.replay(keys, marks); }), ErrorCode::kNoMemory);
}

TEST(Pages, TheDirtyOnesAreThoseThatChanged) {
  TestFilter subject(kManyPages);
  subject.add_range(0, 4);
  std::vector<PageId> changed;
  std::uint64_t bytes = 0;
  for (const PageId id : subject.pages()) {
    const auto page = subject.filter.page(id);
    if (std::ranges::all_of(page, [](std::byte byte) { return byte == std::byte{0}; })) continue;
    changed.push_back(id);
    bytes += page.size();
  }
  ASSERT_LT(changed.size(), subject.pages().size());
  EXPECT_EQ(subject.filter.dirty_bytes(), bytes);
  EXPECT_EQ(subject.filter.take_dirty_pages(), changed);

  subject.add_range(0, 4);
  EXPECT_EQ(subject.filter.dirty_bytes(), 0U);
  subject.filter.mark_dirty(changed[0]);
  EXPECT_EQ(subject.filter.take_dirty_pages(), std::vector{changed[0]});

  subject.add_range(0, 10'000);
  EXPECT_EQ(subject.filter.dirty_bytes(), subject.filter.plan().bytes());
}

TEST(Pages, MergingIsAUnionAndDirtiesOnlyWhatIsNewToTheDisk) {
  TestFilter source(kManyPages);
  source.add_range(0, 10'000);

  TestFilter restarted(kManyPages);
  copy_pages(source, restarted, Source::kOwnDisk);
  copy_pages(source, restarted, Source::kElsewhere);
  EXPECT_EQ(restarted.filter.dirty_bytes(), 0U);

  TestFilter joiner(kManyPages);
  joiner.add_range(10'000, 10'000);
  std::ignore = joiner.filter.take_dirty_pages();
  copy_pages(source, joiner, Source::kElsewhere);
  EXPECT_EQ(joiner.found(0, 20'000), 20'000U);
  EXPECT_EQ(joiner.filter.take_dirty_pages(), joiner.pages());
}

TEST(Pages, OneThatDoesNotExistOrHasAnotherSizeIsRefused) {
  TestFilter subject(kManyPages);
  const std::vector<std::byte> whole(kPageBytes);
  const PageId last = subject.pages().back();
  for (const PageId id : {PageId{2, 0, 0}, PageId{0, 1, 0}, PageId{0, 0, last.index + 1}, last}) {
    EXPECT_EQ(thrown_by([&] { subject.filter.merge_page(id, whole, Source::kElsewhere); }),
              ErrorCode::kInvalid);
  }
}

TEST(Statistics, CountersNeedNoPassOverTheBits) {
  TestFilter subject(FilterSpec{1000, 1e-6});
  subject.add_range(0, 1500);
  const FilterInfo info = summarise(
      subject.filter.plan(), subject.filter.stats(0, StatsDepth::kCounters), StatsDepth::kCounters);
  EXPECT_EQ(info.inserted, 1500U);
  EXPECT_EQ(info.layers, 2U);
  EXPECT_EQ(info.current_capacity, 3000U);
  EXPECT_EQ(info.bits, subject.filter.shape(0).bits() + subject.filter.shape(1).bits());
  EXPECT_FALSE(info.estimates.has_value());
}

TEST(Statistics, EstimatesFollowTheBitsFromEmptyToSaturated) {
  TestFilter subject(FilterSpec{10'000, 0.01});
  EXPECT_EQ(subject.estimates().count, 0);
  EXPECT_EQ(subject.estimates().error_rate, 0);

  subject.add_range(0, 5000);
  EXPECT_NEAR(subject.estimates().count, 5000, 50);
  EXPECT_DOUBLE_EQ(subject.estimates().fill_ratio, static_cast<double>(subject.set_bits().size()) /
                                                       static_cast<double>(subject.info().bits));

  const std::vector ones(subject.filter.page({}).size(), std::byte{0xff});
  subject.filter.merge_page({}, ones, Source::kElsewhere);
  EXPECT_EQ(subject.estimates().fill_ratio, 1);
  EXPECT_NEAR(subject.estimates().error_rate, 1, 1e-9);
  EXPECT_GT(subject.estimates().count, 100'000);
  EXPECT_TRUE(std::isfinite(subject.estimates().count));
}

TEST(Readers, FindEveryKeyAddedBeforeThemWhileTheFilterGrows) {
  constexpr std::uint64_t kKeys = 400'000;
  constexpr std::uint64_t kBatch = 200;
  TestFilter subject(kGrowing);
  subject.add_range(0, kBatch);
  std::atomic<std::uint64_t> added = kBatch;
  std::thread writer([&] {
    for (; added < kKeys; added += kBatch) subject.add_range(added, kBatch);
  });
  for (std::uint64_t known = 0; known < kKeys;) {
    known = added;
    EXPECT_EQ(subject.found(known - kBatch, kBatch), kBatch);
    EXPECT_GT(subject.info().inserted, 0U);
    EXPECT_GT(subject.filter.dirty_bytes(), 0U);
  }
  writer.join();
}

}  // namespace
}  // namespace bloomgrid
