#include "node/memory/holdings.h"

#include <gmock/gmock.h>

#include "tests/node/memory/holdings_support.h"
#include "tests/node/memory/list_journal.h"

namespace bloomgrid::test {
namespace {

using node::AddKeys;
using node::Holdings;
using testing::Each;
using testing::MatchesRegex;
using testing::StartsWith;

constexpr FilterId kFilter{7};
constexpr FilterId kOther{8};
constexpr std::uint64_t kMemoryBytes = 4 << 20;

class HoldingsTest : public testing::Test {
 protected:
  void make_every_kind_of_change() {
    holdings.open_partitions(whole_filter(kFilter, 400, 4));
    holdings.open_partitions(whole_filter(kOther, 100));
    add_keys(holdings, kFilter, random_keys(1, 3000));
    add_keys(holdings, kOther, random_keys(2, 50));
    holdings.close_partitions({kFilter, {1, 2}});
    holdings.open_partitions(whole_filter(kFilter, 400, 4));
    add_keys(holdings, kFilter, random_keys(1, 100));
    holdings.drop(kOther);
    holdings.set_roles("primary");
  }

  void replay_into(Holdings& target) const {
    for (std::size_t i = 0; i < journal.records.size(); ++i) {
      target.replay(journal.records[i], i + 1);
    }
  }

  ListJournal journal;
  Holdings holdings{kMemoryBytes, journal};
  ListJournal second_journal;
  Holdings second{kMemoryBytes, second_journal};
};

TEST_F(HoldingsTest, ReplayRebuildsTheSameBitsAndCountsAndAppendsNothing) {
  make_every_kind_of_change();
  replay_into(second);
  EXPECT_EQ(fingerprint(second), fingerprint(holdings));
  EXPECT_TRUE(second_journal.records.empty());
}

TEST_F(HoldingsTest, ReplaySkipsRecordsThatAFilterIncludes) {
  make_every_kind_of_change();
  replay_into(second);
  replay_into(second);
  EXPECT_EQ(fingerprint(second), fingerprint(holdings));
}

TEST_F(HoldingsTest, ReplayingAddsToAMissingFilterIsDamage) {
  const AddKeys keys{kFilter, {1}, {Mark::stored(0, true)}};
  EXPECT_THAT(error_of([&] { holdings.replay(keys, 1); }), StartsWith("kDamaged"));
}

TEST_F(HoldingsTest, ABackupThatAppliesThePrimarysMarksEndsUpTheSame) {
  holdings.open_partitions(whole_filter(kFilter, 100));
  second.open_partitions(whole_filter(kFilter, 100));
  AddKeys change = add_keys(holdings, kFilter, random_keys(1, 1000));
  second.apply(*second.find(kFilter), change);
  EXPECT_EQ(fingerprint(second), fingerprint(holdings));
  EXPECT_EQ(std::get<AddKeys>(second_journal.records.back()).digests, change.digests);
}

TEST_F(HoldingsTest, SeenKeysAreLoggedToo) {
  holdings.open_partitions(whole_filter(kFilter, 100));
  add_keys(holdings, kFilter, {42});
  EXPECT_THAT(add_keys(holdings, kFilter, {42}).marks, Each(Mark::stored(0, false)));
  EXPECT_EQ(journal.records.size(), 3);
}

TEST_F(HoldingsTest, AFilterBeyondMemoryIsRefusedWithTheSizes) {
  EXPECT_THAT(error_of([&] { holdings.open_partitions(whole_filter(kFilter, 5'000'000, 8)); }),
              MatchesRegex("kNoMemory: .* needs 5.* MiB .* of its 4.* MiB are free"));
  EXPECT_EQ(holdings.find(kFilter), nullptr);
  EXPECT_EQ(holdings.arena().used_bytes(), 0);
  EXPECT_TRUE(journal.records.empty());
}

TEST_F(HoldingsTest, PartitionsBeyondMemoryLeaveTheOpenOnesAsTheyWere) {
  node::OpenPartitions one = whole_filter(kFilter, 5'000'000, 8);
  one.partitions = {3};
  holdings.open_partitions(one);
  add_keys(holdings, kFilter, random_keys(1, 100));
  const std::size_t before = fingerprint(holdings);
  EXPECT_THAT(error_of([&] { holdings.open_partitions(whole_filter(kFilter, 5'000'000, 8)); }),
              StartsWith("kNoMemory"));
  EXPECT_EQ(fingerprint(holdings), before);
}

TEST_F(HoldingsTest, AnotherPlanOrAnUnknownPartitionIsRefused) {
  holdings.open_partitions(whole_filter(kFilter, 100));
  EXPECT_THAT(error_of([&] { holdings.open_partitions(whole_filter(kFilter, 200)); }),
              StartsWith("kInvalid"));
  EXPECT_THAT(error_of([&] { holdings.close_partitions({kFilter, {1}}); }), StartsWith("kInvalid"));
  EXPECT_EQ(journal.records.size(), 1);
}

TEST_F(HoldingsTest, ADropFreesTheBitsUnderWhoeverStillHasTheFilter) {
  holdings.open_partitions(whole_filter(kFilter, 1'000'000, 4));
  const auto filter = holdings.find(kFilter);
  holdings.drop(kFilter);
  EXPECT_LT(holdings.arena().used_bytes(), 4096);
  EXPECT_LT(filter->last_position, journal.records.size()) << "a replay would skip the drop";

  AddKeys late{kFilter, {42}};
  holdings.add(*filter, late);
  EXPECT_THAT(late.marks, Each(Mark::not_held()));
  EXPECT_TRUE(std::holds_alternative<node::DropFilter>(journal.records.back()));
}

}  // namespace
}  // namespace bloomgrid::test
