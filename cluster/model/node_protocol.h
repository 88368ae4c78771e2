#pragma once

#include <bloomgrid/answer.h>

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "cluster/model/slot_map.h"
#include "common/base/scheduler.h"
#include "common/filter/extent.h"
#include "common/filter/partitioned_filter.h"
#include "common/filter/window.h"

// What can be asked of a node. schema/node.capnp specifies each message.
namespace bloomgrid::cluster {

// Extends Answer with the reasons that a node has none.
enum class Verdict : std::uint8_t {
  kUnknownFilter = static_cast<std::uint8_t>(Answer::kFailed),
  kAbsent = static_cast<std::uint8_t>(Answer::kAbsent),
  kMaybe = static_cast<std::uint8_t>(Answer::kMaybe),
  kNew = static_cast<std::uint8_t>(Answer::kNew),
  kSeen = static_cast<std::uint8_t>(Answer::kSeen),
  kNotNow = 6,   // the node lacks the role, or must wait; nothing was applied
  kInDoubt = 7,  // applied, but not acknowledged
  kFull = 8,
  kNoMemory = 9,
  kTooFewReplicas = 10,
  kClocksDisagree = 11,  // by more than the filter's window allows
};

struct KeyRun {
  FilterId filter{};
  std::vector<Digest> digests;
  std::vector<Mark> marks;    // only when replicated
  std::uint64_t version = 0;  // of the caller's binding
  ExtentPtr extent;  // if set, it is read or merged, and the one digest stands for its partition
  std::uint64_t generation = 0;  // when replicated, of a filter with a window
};

struct Verdicts {
  Epoch epoch{};
  std::vector<Verdict> keys;  // of all runs, end to end
  ExtentPtr extent;
};

struct Lookup {
  using Reply = Verdicts;
  std::vector<KeyRun> runs;
};

struct Add {
  using Reply = Verdicts;
  std::vector<KeyRun> runs;
};

struct Replicated {
  SlotSet superseded;
  SlotSet no_memory;
};

struct Replicate {
  using Reply = Replicated;
  Epoch epoch{};
  std::vector<KeyRun> runs;
};

struct Pledge {
  Epoch epoch{};
  SlotSet slots;
  MapPtr newer_map;
  WallTime window_time;
};

struct Heartbeat {
  using Reply = Pledge;
  NodeId from{};
  Epoch epoch{};
};

struct Contact {
  bool heard = false;  // the last heartbeat was answered
  Duration silence{};
};

struct Report {
  Epoch epoch{};
  Progress progress;
  SlotSet proven;      // it has every acknowledged key
  SlotSet waiting;     // a former member may still hold its pledge
  SlotSet distrusted;  // it was restored from an old copy, and has not merged since
  std::map<NodeId, Contact> peers;
  std::string disk_trouble;
  std::string copy_trouble;
  std::uint64_t memory_used = 0;
  std::uint64_t memory_limit = 0;
  std::uint64_t disk_used = 0;
  std::string version;
  bool leaving = false;                   // it is about to stop
  std::uint64_t bytes_copied = 0;         // of the slots that it is joining
  std::vector<std::uint64_t> slot_bytes;  // only if asked for
  WallTime wall_time;
  std::uint64_t stray_adds = 0;  // in this run: it has their bits, and other holders may not
};

struct Poll {
  using Reply = Report;
  MapPtr map;  // may be null
  bool weigh_slots = false;
};

struct GetMap {
  using Reply = MapPtr;
};

struct Quiesce {
  using Reply = Ok;
  SlotSet slots;
};

struct Order {
  using Reply = Ok;
  Epoch epoch{};
  std::string binding;  // encoded
  bool keep_retiring = false;
};

struct Measure {
  using Reply = std::vector<FilterStats>;
  std::vector<FilterId> filters;
  SlotSet slots;
  StatsDepth depth = StatsDepth::kCounters;
};

// On whose behalf, and under which map, a node is asked for its bits.
struct CopyScope {
  NodeId to{};
  Epoch epoch{};
  SlotSet slots;
};

struct SurveyedFilter {
  struct Partition {
    std::uint32_t index = 0;
    std::uint32_t layers = 0;
  };
  FilterId id{};
  FilterPlan plan;
  std::vector<Partition> partitions;
  std::string label;  // a generation has none
  Generation generation;
};

struct Survey {
  using Reply = std::vector<SurveyedFilter>;
  CopyScope scope;
};

struct PageProbe {
  FilterId filter{};
  PageId page;
  std::uint64_t hash = 0;
};

struct PageCopy {
  bool dropped = false;
  std::uint64_t layer_count = 0;
  std::string bytes;  // empty if the hashes agree
};

struct ComparePages {
  using Reply = std::vector<PageCopy>;
  CopyScope scope;
  std::vector<PageProbe> probes;
};

struct Verified {
  std::uint64_t pages = 0;
  std::uint64_t lacking = 0;
};

struct Verify {
  using Reply = Verified;
  SlotSet slots;
  bool repair = false;
  bool save_later = false;
};

struct Inventory {
  MapPtr map;  // the last that it stored; may be null
  SlotSet proven;
  std::vector<SurveyedFilter> filters;
};

struct TakeInventory {
  using Reply = Inventory;
};

using NodeRequest = std::variant<Lookup, Add, Replicate, Heartbeat, Poll, GetMap, Quiesce, Order,
                                 Measure, Survey, ComparePages, Verify, TakeInventory>;
using NodeReply = std::variant<Ok, Verdicts, Replicated, Pledge, Report, MapPtr, Measure::Reply,
                               Survey::Reply, ComparePages::Reply, Verified, Inventory>;

// One event loop's way to the nodes: sockets, a direct call, or a simulated network.
class NodeLinks {
 public:
  virtual ~NodeLinks() = default;

  // `done` runs on this loop, possibly inside the call. kUnavailable means that the node may have
  // acted; any other failure, that it has not. Adds to one node arrive in order.
  virtual void send(const Registration& node, NodeRequest request, Callback<NodeReply> done) = 0;

  template <typename Request>
  void call(const Registration& node, Request request, Callback<typename Request::Reply> done) {
    send(node, std::move(request), [done = std::move(done)](Result<NodeReply> reply) {
      if (!reply.ok()) return done(reply.error());
      auto* typed = std::get_if<typename Request::Reply>(&*reply);
      if (typed == nullptr)
        return done(Error(ErrorCode::kUnavailable, "a reply of the wrong kind"));
      done(std::move(*typed));
    });
  }
};

}  // namespace bloomgrid::cluster
