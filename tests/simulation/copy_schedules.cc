#include "tests/simulation/script.h"

// Nodes that join a slot, and nodes that come back with less than they had.
namespace bloomgrid::sim {
namespace {

using cluster::Fence;
using cluster::Heartbeat;
using cluster::Poll;
using cluster::Survey;

// With the store they lose the routers, and their peers' word of newer maps is slow.
void joiner_enters_as_members_lose_the_store(Script& s) {
  s.want({2, 0});
  s.await_joiner(2);
  s.grid.network.raise({only(0, 1), only(kStore)});
  s.hold_requests(kinds<Poll>(), kAll, only(0, 1));
  s.hold_replies(kinds<Heartbeat>(), only(2), kAll);
  s.timeline.run_for(500ms);
  s.store_keys(kRouterA);
}

void add_misses_joiner(Script& s) {
  s.want({1});
  s.await_joiner(1);
  const auto reports = s.hold_replies(kinds<Poll>(), only(1), kAll);
  s.await_proven(1);
  s.hold_requests(kinds<cluster::Replicate>(), kAll, kAll);
  s.try_keys();
  s.grid.network.lift(reports);
  s.await_members({1});
}

// The joiner sees only the first map and the last, which both show it joining.
void join_is_broken_off_unnoticed(Script& s) {
  s.want({1});
  s.await_joiner(1);
  const auto polls = s.hold_replies(kinds<Poll>(), only(1), kAll);
  s.await_proven(1);
  s.hold_replies(kinds<Heartbeat>(), kAll, only(1));
  s.want({0});
  s.await("the join ends", [&] { return !s.grid.map().slots[0].joiner; });
  s.await_map_at(0);
  s.store_keys(kRouterA);
  s.want({1});
  s.await_joiner(1);
  s.grid.network.lift(polls);
  s.await_map_at(1);
}

void filter_grows_after_survey(Script& s) {
  const auto requests = s.hold_requests(kinds<Survey>(), kAll, kAll);
  const auto replies = s.hold_replies(kinds<Survey>(), kAll, kAll);
  s.want({1});
  s.await_stopped(requests);
  s.await_map_at(0);
  s.grid.network.lift(requests);
  s.await_stopped(replies);
  s.store_keys(kRouterA, 40);
  s.order_late(1, s.filter());
}

void new_last_member_restarts(Script& s) {
  s.store_keys(kRouterA);
  s.want({1});
  s.await_members({1});
  s.restart(1);
}

// The folder as it was before some keys were acknowledged.
Folder old_copy(Script& s, Party node) {
  Folder copy = s.grid.folder(node);
  s.store_keys(kRouterA);
  return copy;
}

void member_is_restored(Script& s) { s.restart_from(1, old_copy(s, 1)); }

void former_last_member_is_restored(Script& s) {
  const Folder copy = s.grid.folder(0);
  s.want({1});
  s.await_members({1});
  s.store_keys(kRouterA);
  s.isolate(only(0));
  s.restart_from(0, copy);
  s.timeline.run_for(1s);
}

void member_is_restored_while_other_is_down(Script& s) {
  const Folder copy = old_copy(s, 0);
  s.grid.crash(1);
  s.restart_from(0, copy);
  s.timeline.run_for(10s);
}

void last_member_is_restored(Script& s) {
  const Folder copy = old_copy(s, 0);
  s.grid.crash(1);
  s.await_members({0});
  const Folder latest = s.grid.folder(0);
  s.restart_from(0, copy);
  s.require("lookups fail",
            s.look_up(kRouterA, s.grid.oracle.acknowledged(kName)).error.has_value());
  s.restart_from(0, latest);
}

void restored_member_becomes_last_and_restarts(Script& s) {
  const Folder copy = old_copy(s, 0);
  s.want({1, 0});  // a map in which the nodes' progress is written down
  s.heal();
  s.restart_from(0, copy);
  s.await_proven(0);
  s.grid.crash(1);
  s.await_members({0});
  s.restart(0);
}

// The copy is from before the filter was cleared, so it lacks the one that was surveyed.
void source_is_restored_in_mid_merge(Script& s) {
  const Folder copy = s.grid.folder(0);
  s.require("a clear succeeds", s.clear(kRouterA).ok());
  s.store_keys(kRouterA);
  const auto surveys = s.hold_replies(kinds<Survey>(), only(0), only(1));
  s.restart(1);
  s.await_stopped(surveys);
  s.hold_requests(kinds<Survey>(), only(0), only(1));
  s.restart_from(0, copy);
  s.await_map_at(0);
  s.grid.network.lift(surveys);
  s.await_proven(1);
}

void member_is_wiped_as_other_restarts(Script& s) {
  s.store_keys(kRouterA);
  s.grid.crash(1);
  s.grid.wipe(1);
  s.restart(0);
}

void node_stays_away(Script& s) {
  const Keys keys = s.store_keys(kRouterA);
  s.grid.crash(0, true);
  s.await("it is replaced", [&] { return !s.grid.map().slots[0].wants(s.grid.id(0)); });
  s.heal(only(0));
  s.require_found(kRouterB, keys);
}

}  // namespace

std::vector<Schedule> copy_schedules() {
  const Setup one{.replicas = 1};
  const Setup two{.replicas = 2};
  return {
      {"JoinerEntersJustAsTheOldMembersLoseTheStore", Fence::kSourceKnowsMap, two,
       joiner_enters_as_members_lose_the_store},
      {"AddMissesTheJoiner", Fence::kJoinerStores, one, add_misses_joiner},
      {"JoinIsBrokenOffUnnoticed",
       Fence::kRestartJoin,
       {.nodes = 2, .replicas = 1},
       join_is_broken_off_unnoticed},
      {"FilterGrowsAfterTheSurvey", Fence::kSurveyAfterOpening, one, filter_grows_after_survey},
      {"NewLastMemberRestarts", Fence::kSaveBeforeProof, one, new_last_member_restarts},
      {"MemberIsRestored", Fence::kMergeAfterStart, two, member_is_restored},
      {"FormerLastMemberIsRestored", Fence::kFirstMapFromStore, one,
       former_last_member_is_restored},
      {"MemberIsRestoredWhileTheOtherIsDown", Fence::kKeepProvenMember, two,
       member_is_restored_while_other_is_down},
      {"LastMemberIsRestored", Fence::kDistrustOldCopy, two, last_member_is_restored},
      {"RestoredMemberBecomesTheLastAndRestarts",
       {},
       two,
       restored_member_becomes_last_and_restarts},
      {"SourceIsRestoredInMidMerge", {}, two, source_is_restored_in_mid_merge},
      {"MemberIsWipedAsTheOtherRestarts", {}, two, member_is_wiped_as_other_restarts},
      {"NodeStaysAway", {}, {.nodes = 4, .replace_after = 30s}, node_stays_away},
  };
}

}  // namespace bloomgrid::sim
