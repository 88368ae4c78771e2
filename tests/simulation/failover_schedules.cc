#include "tests/simulation/script.h"

// Primaries that change, and members that are dropped without knowing it.
namespace bloomgrid::sim {
namespace {

using cluster::Fence;
using cluster::Heartbeat;
using cluster::Poll;

void primary_dies_in_mid_add(Script& s, Network::BarrierId barrier, Answer expected) {
  const Keys keys = s.client.fresh_keys(6);
  const auto answers = s.begin_add(keys);
  s.await_stopped(barrier);
  s.timeline.run_for(20ms);  // it has synced by now
  s.grid.crash(0);
  s.await("the add is retried", [&] { return !answers->keys.empty(); });
  s.require("the retry is answered", answers->keys == std::vector(keys.size(), expected));
  s.require_found(kRouterB, keys);
}

void primary_dies_before_replicating(Script& s) {
  primary_dies_in_mid_add(s, s.grid.network.raise({only(0), kAll, kinds<cluster::Replicate>(), 0}),
                          Answer::kNew);
}

void primary_dies_before_replying(Script& s) {
  primary_dies_in_mid_add(s, s.hold_replies(kinds<cluster::Add>(), only(0), kAll), Answer::kStored);
}

void node_wakes_with_old_map(Script& s) {
  s.grid.pause(0);
  s.await_members({1, 2});
  const Keys keys = s.store_keys(kRouterA);
  s.timeline.run_for(60s);
  s.grid.resume(0);
  s.add_at_node(0, keys);
  s.require_found(kRouterB, keys);
}

void node_cannot_reach_peer(Script& s) {
  s.grid.network.raise({only(0), only(1)});
  s.require_found(kRouterB, s.store_keys(kRouterA));
  s.require("one of the two is dropped", s.grid.map().slots[0].members.size() == 2);
}

void member_forgets_pledges(Script& s) {
  s.isolate(only(1));
  s.await_members({0});
  s.restart(0);
  s.store_keys(kRouterA);
}

// Each controller reaches one of two members that cannot hear each other, and would drop the other.
void lease_is_revoked_early(Script& s) {
  s.grid.store.revokes_leases = true;
  s.grid.network.raise({only(0, kRouterA), only(1, kRouterB)});
  s.grid.network.raise({only(1, kRouterB), only(0, kRouterA)});
  s.timeline.run_for(5s);
  const cluster::Slot slot = s.grid.map().slots[0];
  s.require("just one is dropped", slot.members.size() == 1);
  const bool first_stays = slot.primary() == s.grid.id(0);
  s.add_at_node(first_stays ? 1 : 0, s.store_keys(first_stays ? kRouterA : kRouterB));
}

void member_is_cut_off(Script& s) {
  s.isolate(only(1));
  s.store_keys(kRouterA);
}

void old_primary_still_reaches_backup(Script& s) {
  const Mask control = kinds<Heartbeat, Poll>();
  s.grid.network.raise({kAll, only(0), control, control});
  s.await_members({1});
  s.timeline.run_for(5s);
  s.add_at_node(0, s.store_keys(kRouterA));
}

// Its disk keeps it from adopting any map, so it still takes itself for a member.
void dropped_member_returns_as_joiner(Script& s) {
  s.isolate(only(1));
  s.store_keys(kRouterA);
  s.grid.set_disk(1, DiskState::kHung);
  s.grid.network.lift_all();
  s.await_joiner(1);
  s.timeline.run_for(1s);
}

void pledge_arrives_late(Script& s) {
  const auto pledges = s.hold_replies(kinds<Heartbeat>(), only(0), only(1));
  s.await_stopped(pledges);
  s.grid.network.raise({only(1), kAll});
  s.hold_requests(kAll, kAll, only(1));
  s.store_keys(kRouterA);
  s.grid.network.lift(pledges);
  s.timeline.run_for(50ms);
}

// Node 0, behind on the map, pledges to the joiner as to a member; then is let off, and forgets.
void member_leaves_twice_within_one_pledge(Script& s) {
  s.grid.set_disk(0, DiskState::kHung);
  s.want({0});
  s.await_members({0});
  s.want({0, 1});
  s.await_joiner(1);
  s.await_map_at(1);
  s.timeline.run_for(10ms);
  s.hold_replies(kinds<Heartbeat>(), only(0), only(1));
  s.grid.set_disk(0, DiskState::kSound);
  s.await_members({0, 1});
  s.hold_requests(kinds<Heartbeat>(), only(1), kAll);
  s.await_map_at(1);
  s.isolate(only(1));
  s.want({0});
  s.store_keys(kRouterA);
  s.want({0, 1});
}

// The newcomer has pledged nothing to the dropped member.
void newcomer_leads_soon_after_a_drop(Script& s) {
  s.isolate(only(1));
  s.want({2, 0});
  s.await_members({0});
  s.store_keys(kRouterA);
}

// So it asks no pledge of the joiner, which then leads.
void member_never_hears_of_joiner(Script& s) {
  s.grid.set_disk(1, DiskState::kHung);
  s.want({2, 0});
  s.await_joiner(2);
  s.hold_requests(kinds<Heartbeat>(), only(1), kAll);
  s.timeline.run_for(1s);
  s.try_keys();
}

}  // namespace

std::vector<Schedule> failover_schedules() {
  const Setup two{.replicas = 2};
  return {
      {"PrimarySyncsAKeyAndDiesBeforeReplicatingIt", {}, {}, primary_dies_before_replicating},
      {"PrimaryDiesBeforeReplying", Fence::kDoubtAfterResend, {}, primary_dies_before_replying},
      {"NodeWakesFromALongPauseWithAnOldMap",
       Fence::kAnswerOnlyWithPledges,
       {},
       node_wakes_with_old_map},
      {"NodeReachesTheStoreButNotItsPeer", Fence::kEveryMemberStores, {}, node_cannot_reach_peer},
      {"MemberRestartsAndForgetsItsPledges", Fence::kWaitAfterStart, two, member_forgets_pledges},
      {"LeaseIsRevokedEarly", {}, two, lease_is_revoked_early},
      {"MemberIsCutOff", Fence::kWaitAfterRemoval, two, member_is_cut_off},
      {"MemberWithASlowerClockIsCutOff",
       Fence::kAllowForDrift,
       {.replicas = 2, .fast_clocks = only(0)},
       member_is_cut_off},
      {"OldPrimaryStillReachesItsBackup", Fence::kRefuseOldPrimary, two,
       old_primary_still_reaches_backup},
      {"DroppedMemberReturnsAsJoiner", Fence::kPledgeOnlyToMembers, two,
       dropped_member_returns_as_joiner},
      {"PledgeArrivesLate", Fence::kCountFromAsking, two, pledge_arrives_late},
      {"MemberLeavesTwiceWithinOnePledge", Fence::kIgnoreOldPledges, two,
       member_leaves_twice_within_one_pledge},
      {"NewcomerLeadsSoonAfterADrop", Fence::kWaitBeforePromotion, two,
       newcomer_leads_soon_after_a_drop},
      {"MemberNeverHearsOfTheJoiner", Fence::kMembersKnowJoiner, two, member_never_hears_of_joiner},
  };
}

}  // namespace bloomgrid::sim
