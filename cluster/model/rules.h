#pragma once

#include <chrono>
#include <optional>

#include "common/base/scheduler.h"

namespace bloomgrid::cluster {

// The rules that keep the promises; docs/guarantees.md gives the argument.
enum class Fence {
  kEveryMemberStores,      // an add is acknowledged only once every member has synced it
  kJoinerStores,           // and the joiner too
  kRefuseOldPrimary,       // a replica refuses adds decided by a primary that has been replaced
  kAnswerOnlyWithPledges,  // a member answers only while all other holders have pledged
  kPledgeOnlyToMembers,    // and a pledge covers only slots where the asker is still a member
  kCountFromAsking,        // its holder counts its time from when it asked
  kAllowForDrift,          // and its giver for longer, in case its own clock is the faster
  kIgnoreOldPledges,       // a pledge given for an earlier spell as a member does not count
  kWaitAfterRemoval,       // no add is acknowledged while a removed member may hold a pledge
  kWaitAfterStart,         // nor while a pledge from before a restart may be running
  kWaitBeforePromotion,    // nor does a joiner become a member then
  kWaitBeforeDrop,         // nor is a filter cleared, dropped or renamed then
  kMembersKnowJoiner,      // a joiner becomes a member only once every member counts it
  kSourceKnowsMap,         // a node copies only from a source that has its map
  kRestartJoin,            // a join starts again if its slot changes
  kSurveyAfterOpening,     // it copies by a survey made after its own partitions were open
  kSaveBeforeProof,        // what was copied is durable before the node counts as having it
  kFirstMapFromStore,      // a node that starts takes no role until it has read the store
  kMergeAfterStart,        // a restarted member answers only after merging from the others
  kKeepProvenMember,       // no slot is left with only a member that has yet to merge
  kDistrustOldCopy,        // a last member restored from an old copy answers nothing
  kOrderUnderOneMap,       // a node carries out a catalog order only under the map that it names
  kAskCatalog,             // a node opens no filter that the catalog has retired
  kRedoPendingOrders,      // a node that starts carries out unfinished catalog changes again
  kRefuseOldName,          // a node refuses callers who know a filter by a name that it has lost
  kLearnNameFromSource,    // a node that catches up takes each filter's name from its source
  kRecallRenaming,         // and does not open one under a name that it has been told is old
  kCompareClocks,          // a filter with a window is not used or aged while nodes' clocks differ
  kIgnoreClockSteps,       // and its time does not jump with one machine's time of day
  kDoubtAfterResend,       // a resent add is never told "seen"
};

// The protocol's timing. Safety rests only on clocks' rates differing by less than
// `clock_drift_percent`; the rest decides how quickly failures are noticed.
struct Rules {
  Duration heartbeat = std::chrono::milliseconds(250);
  // A peer silent for this long is complained of. Well inside `pledge`, so that it is dropped
  // before its last pledge runs out and lookups need not pause.
  Duration suspicion = std::chrono::milliseconds(2000);
  Duration pledge = std::chrono::milliseconds(3500);
  int clock_drift_percent = 5;
  // A sync that takes this long means a hung disk.
  Duration disk_patience = std::chrono::seconds(10);
  // Set only by tests, which show that each fence is needed by doing without it.
  std::optional<Fence> waived;

  [[nodiscard]] bool keeps(Fence fence) const { return waived != fence; }
};

}  // namespace bloomgrid::cluster
