// What recovery makes of states that are hard to stop real processes in.

#include "cluster/control/recovery.h"

#include <gmock/gmock.h>

#include "cluster/control/records.h"
#include "cluster/model/rebalance.h"
#include "node/replica/replica.h"

namespace bloomgrid::cluster {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr NodeId kA{1};
constexpr NodeId kB{2};
constexpr NodeId kC{3};

// Three nodes, which are all members of every slot.
class Recovering : public testing::Test {
 protected:
  Recovering() {
    map.epoch = Epoch{9};
    for (const NodeId node : {kA, kB, kC}) {
      inventories[node] = {std::make_shared<SlotMap>(map), SlotSet().set()};
      reports[node] = {.epoch = map.epoch, .proven = SlotSet().set()};
    }
  }

  static Binding filter(std::uint64_t id, bool pending = false, std::vector<Retiring> old = {}) {
    const FilterPlan plan = plan_filter({.capacity = 100, .error_rate = 0.01});
    return {"name", FilterId{id}, plan, {.seed = 7}, pending, std::move(old)};
  }

  void hold(const Binding& binding, const std::vector<NodeId>& nodes = {kA, kB, kC}) {
    for (const NodeId node : nodes) {
      inventories[node].filters.push_back({binding.id, binding.plan, {{0, 1}}, encode(binding)});
    }
  }

  // Each as "ID", followed by " drops ID" for each that it retires.
  std::vector<std::string> amend(const std::optional<Binding>& entry = {}) const {
    std::vector<BindingPtr> catalog;
    if (entry) catalog.push_back(std::make_shared<StoredBinding>(StoredBinding{*entry, 1}));
    std::vector<std::string> changes;
    for (const auto& [binding, replaced] : amend_catalog(map, catalog, inventories)) {
      changes.push_back(std::to_string(raw(binding.id)));
      for (const Retiring& old : binding.retiring)
        changes.back() += " drops " + std::to_string(raw(old.id));
    }
    return changes;
  }

  SlotMap map = first_map(std::vector<Registration>{{kA, "a:1"}, {kB, "b:1"}, {kC, "c:1"}}, {}, 4);
  Inventories inventories;
  Reports reports;
};

TEST_F(Recovering, FinishesAClearThatReachedOnlySomeNodes) {
  hold(filter(4), {kA, kB});
  hold(filter(8, true, {{FilterId{4}, 1}}), {kC});
  EXPECT_THAT(amend(), ElementsAre("8 drops 4"));
}

TEST_F(Recovering, DropsAFilterThatAProvenMemberLacks) {
  hold(filter(4), {kA, kB});
  EXPECT_THAT(amend(), ElementsAre("0 drops 4"));
  inventories[kC].proven.reset();
  EXPECT_THAT(amend(), ElementsAre("4"));
}

TEST_F(Recovering, DoesNotFinishAClearFromTheBackupThatLaterOnesHaveOvertaken) {
  hold(filter(12, true, {{FilterId{8}, 1}}));
  EXPECT_THAT(amend(filter(8, true, {{FilterId{4}, 1}})), ElementsAre("12"));
}

TEST_F(Recovering, DoesNotFinishACreateFromTheBackupThatHasBeenDroppedSince) {
  EXPECT_THAT(amend(filter(4, true)), ElementsAre("0 drops 4"));
}

TEST_F(Recovering, FinishesARenamingThatReachedOnlySomeNodes) {
  Binding before = filter(8);
  before.name = "old name";
  Binding after = filter(8, true, {{FilterId{4}, 1}});
  after.version = 1;
  hold(filter(4));
  hold(before, {kA, kB});
  hold(after, {kC});
  EXPECT_THAT(amend(), ElementsAre("8 drops 4"));
  EXPECT_THAT(amend(before), ElementsAre("0", "8 drops 4"));
}

TEST_F(Recovering, KeepsNoExpiryThatMayHaveBeenPutOff) {
  Binding expiring = filter(4);
  expiring.expires_at = WallTime(std::chrono::hours(1));
  hold(expiring);
  const BindingPtr entry = std::make_shared<StoredBinding>(StoredBinding{expiring, 1});
  for (const auto& catalog : {std::vector<BindingPtr>(), std::vector{entry}}) {
    const std::vector<Amendment> amendments = amend_catalog(map, catalog, inventories);
    ASSERT_EQ(amendments.size(), 1U);
    EXPECT_FALSE(amendments[0].binding.expires_at);
  }
}

TEST_F(Recovering, DoesNotTakeAnOldCopysWordThatAFilterIsGone) {
  SlotMap older = map;
  older.epoch = Epoch{2};
  inventories = {{kA, {std::make_shared<SlotMap>(older)}}};
  EXPECT_THAT(amend(filter(4)), IsEmpty());
}

TEST_F(Recovering, LeavesNoSlotWithOnlyOldCopies) {
  map.replicas = 2;
  reports.erase(kA);
  reports[kB].distrusted.set();
  EXPECT_EQ(dead_slots(map, reports).count(), 0U);
  reports[kC].distrusted.set();
  EXPECT_EQ(dead_slots(map, reports).count(), 4U);
  EXPECT_THAT([&] { remove_node(map, reports, kA); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("--accept-data-loss")));
}

TEST_F(Recovering, DoubtsSlotsOnlyIfTheAbsentNodesCouldHaveTakenAddsAlone) {
  reports.erase(kA);
  EXPECT_EQ(doubtful_slots(map, reports).count(), 0U);
  reports.erase(kB);
  EXPECT_EQ(doubtful_slots(map, reports).count(), 4U);
}

TEST_F(Recovering, AMemberThatInheritsALostSlotMustProveItAgain) {
  node::Replica replica(kA, {}, {});
  replica.adopt(std::make_shared<SlotMap>(map));
  replica.prove(SlotSet().set(), map.epoch);
  give_up_slots(map, {{kA, {}}}, SlotSet(1));
  map.epoch = Epoch{10};
  replica.adopt(std::make_shared<SlotMap>(map));
  EXPECT_EQ(replica.proven(), SlotSet(0b1110));
}

using HandOver = Recovering;

// A slow disk lets the order to quiesce overtake the map that it follows.
TEST_F(HandOver, AdmitsNoAddUntilTheMapThatMovesThePrimary) {
  node::Replica replica(kA, {}, {});
  for (Slot& slot : map.slots) slot.members = {kA, kB, kC};
  replica.adopt(std::make_shared<SlotMap>(map));
  replica.prove(SlotSet().set(), map.epoch);
  const Instant now{std::chrono::minutes(1)};
  replica.quiesce(SlotSet(0b01), now);
  replica.quiesce(SlotSet(0b10), now);
  map.epoch = Epoch{10};
  replica.adopt(std::make_shared<SlotMap>(map));
  EXPECT_EQ(replica.begin_add(now).decidable, SlotSet(0b1100));
}

}  // namespace
}  // namespace bloomgrid::cluster
