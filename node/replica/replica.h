#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "cluster/model/node_protocol.h"
#include "cluster/model/rules.h"

namespace bloomgrid::node {

using cluster::SlotSet;

// One node's roles under one map.
struct Roles {
  struct Peer {
    const cluster::NodeEntry* node = nullptr;
    SlotSet holds;   // as a member or as the joiner
    SlotSet member;  // in sync
  };

  Roles(NodeId self, cluster::MapPtr slot_map);

  cluster::MapPtr map;
  SlotSet holds;
  SlotSet member;
  SlotSet leads;
  SlotSet too_few;  // have too few members to take adds
  std::map<NodeId, Peer> peers;
};
using RolesPtr = std::shared_ptr<const Roles>;

// When a node may answer, decide and acknowledge: a state machine with no socket, disk or clock.
// docs/guarantees.md gives the argument. Not thread-safe.
class Replica {
 public:
  Replica(NodeId self, const cluster::Rules& rules, Instant started)
      : self_(self), rules_(rules), started_(started) {}

  // `map` is newer than the last, and durable. Until the first, the node has no role at all.
  void adopt(const cluster::MapPtr& map);
  [[nodiscard]] const RolesPtr& roles() const { return roles_; }
  [[nodiscard]] Epoch epoch() const { return roles_ ? roles_->map->epoch : Epoch{}; }

  // Slots in which this node has every acknowledged key. None, after a start.
  [[nodiscard]] const SlotSet& proven() const { return proven_; }
  // It has merged these from their sources under the map of `since`, durably.
  void prove(const SlotSet& slots, Epoch since);

  // Slots for which it may say "absent".
  [[nodiscard]] SlotSet answerable(Instant now) const;
  // Slots in which a former member may still be answering on the strength of its pledge.
  [[nodiscard]] SlotSet waiting(Instant now) const;
  // Slots whose primary has changed since the map of `epoch`.
  [[nodiscard]] SlotSet superseded(Epoch epoch) const;
  // Throws kStale unless it may serve as the source of this copy.
  void check_source(const cluster::CopyScope& scope) const;

  // An add may decide keys in `decidable` slots. It ends with end_add(ticket).
  struct Admission {
    RolesPtr roles;
    SlotSet decidable;
    std::uint64_t ticket = 0;
  };
  Admission begin_add(Instant now);
  void end_add(std::uint64_t ticket) { tickets_.erase(ticket); }
  // Admits no adds to `slots` for a while. Returns a ticket later than all that were admitted.
  std::uint64_t quiesce(const SlotSet& slots, Instant now);
  [[nodiscard]] bool has_adds_before(std::uint64_t ticket) const;

  // Heartbeats: the giver's side, then the asker's.
  cluster::Pledge give_pledge(const cluster::Heartbeat& ask, Instant now);
  void take_pledge(NodeId peer, const cluster::Pledge& pledge, Instant asked, Instant now);
  void miss_heartbeat(NodeId peer);
  [[nodiscard]] bool lacks_pledge(NodeId peer) const;
  // Counts `elapsed` against every peer that does not answer.
  void add_silence(Duration elapsed);
  [[nodiscard]] std::map<NodeId, cluster::Contact> contacts() const;

 private:
  struct Promise {
    SlotSet slots;
    Instant until;
  };
  struct PeerState {
    Promise given;
    Promise held;
    cluster::Contact contact;
  };
  // A pledge that the map no longer keeps by itself. It is over early if `removed` is known to
  // have adopted `epoch`, and so to have stopped answering.
  struct Debt : Promise {
    std::optional<NodeId> removed;
    Epoch epoch{};
  };

  // Slots in which it has missed no add since the map of `since`.
  [[nodiscard]] SlotSet provable(Epoch since) const;
  [[nodiscard]] Instant pledge_end(Instant from) const;
  void hear_epoch(NodeId peer, Epoch epoch, Instant now);

  const NodeId self_;
  const cluster::Rules rules_;
  const Instant started_;
  RolesPtr roles_;
  SlotSet proven_;
  std::vector<Epoch> member_since_;  // by slot; without a break, where it is a member
  std::map<NodeId, PeerState> peers_;
  std::vector<Debt> debts_;
  Promise quiesced_;
  std::set<std::uint64_t> tickets_;
  std::uint64_t tickets_made_ = 0;
};

}  // namespace bloomgrid::node
