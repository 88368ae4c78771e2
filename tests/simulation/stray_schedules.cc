#include "tests/simulation/agreement.h"
#include "tests/simulation/script.h"

// Adds that fail half way, and leave their bits on only some members. Healing requires that the
// replicas then come to agree.
namespace bloomgrid::sim {
namespace {

using cluster::Replicate;

constexpr auto kLongerThanReconciling = 15s;

// Once the first controller's own pass is over, node 0 stores keys that never reach `backups`.
Keys strand_keys(Script& s, Mask backups = kAll) {
  s.timeline.run_for(kLongerThanReconciling);
  s.grid.network.raise({only(0), backups, kinds<Replicate>(), 0});
  Keys keys = s.client.fresh_keys(2);
  s.add_at_node(0, keys);
  return keys;
}

void add_times_out(Script& s) {
  strand_keys(s);
  s.timeline.run_for(31s);
}

void primary_restarts_unnoticed(Script& s) {
  strand_keys(s);
  s.hold_requests(kinds<cluster::Poll>(), kAll, only(0));
  s.restart(0);
  s.await_proven(0);
}

// Node 1 waits for the bits that it lacks to arrive by themselves, and is copied meanwhile.
void slot_moves_in_mid_repair(Script& s) {
  strand_keys(s);
  const auto pages = s.hold_replies(kinds<cluster::ComparePages>(), only(0), only(1));
  s.want({1, 0});
  s.await_stopped(pages);
  s.grid.network.lift(pages);
  s.timeline.run_for(100ms);
  s.want({2, 0});
}

void keys_outlive_their_primary(Script& s) {
  s.hold_requests(kinds<Replicate>(), only(0), only(1));
  strand_keys(s, only(2));
  s.grid.crash(0);
  s.grid.wipe(0);
  s.grid.start(0);
  s.timeline.run_for(kLongerThanReconciling);
}

// Opens ever smaller filters until none fits, and returns them.
std::vector<FilterId> use_up_memory(node::Holdings& holdings) {
  std::vector<FilterId> ballast;
  for (std::uint64_t capacity = kNodeMemoryBytes; capacity > 0;) {
    const FilterId id{ballast.size() + 1};
    try {
      holdings.open_partitions({id, plan_filter({capacity, 0.01, Layout::kClassic}), {0}});
      ballast.push_back(id);
    } catch (const Error&) {
      capacity /= 2;
    }
  }
  return ballast;
}

// The first repair fails too.
void backup_lacks_memory_for_a_layer(Script& s) {
  s.timeline.run_for(kLongerThanReconciling);
  node::Holdings& holdings = s.grid.core(1).holdings;
  const std::vector<FilterId> ballast = use_up_memory(holdings);
  const std::optional<Error> refusal = s.add(kRouterA, s.client.fresh_keys(40)).error;
  s.require("the add is refused", refusal && refusal->code() == ErrorCode::kNoMemory);
  s.timeline.run_for(kLongerThanReconciling);
  s.require("the replicas still differ", !replicas_agree(s.grid));
  for (const FilterId id : ballast) holdings.drop(id);
}

// Node 1 takes the bits in a repair, so when it joins again there is nothing to copy.
void repaired_member_rejoins_and_restarts(Script& s) {
  const Keys keys = strand_keys(s);
  s.timeline.run_for(31s + kLongerThanReconciling);
  s.require("the replicas agree", replicas_agree(s.grid));
  s.isolate(only(1));
  s.await_members({0});
  s.timeline.run_for(5s);
  s.require("the keys are acknowledged", !s.add(kRouterA, keys).error);
  s.grid.network.lift_all();
  s.await_members({0, 1});
  s.grid.crash(0);
  s.await_members({1});
  s.restart(1);
  s.require_found(kRouterA, keys);
}

}  // namespace

std::vector<Schedule> stray_schedules() {
  return {
      {"AddTimesOutThoughEveryNodeAnswers", {}, {}, add_times_out},
      {"PrimaryRestartsUnnoticedInMidAdd", {}, {}, primary_restarts_unnoticed},
      {"SlotMovesInMidRepair", {}, {.replicas = 2}, slot_moves_in_mid_repair},
      {"KeysOutliveTheirPrimaryOnTheWayToOneBackup", {}, {}, keys_outlive_their_primary},
      {"BackupLacksMemoryForALayer", {}, {}, backup_lacks_memory_for_a_layer},
      {"RepairedMemberRejoinsAndRestarts",
       cluster::Fence::kSaveBeforeProof,
       {.nodes = 2, .replicas = 2},
       repaired_member_rejoins_and_restarts},
  };
}

}  // namespace bloomgrid::sim
