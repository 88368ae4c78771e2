#pragma once

#include <bloomgrid/cluster_status.h>

#include <map>
#include <optional>
#include <span>

#include "cluster/model/node_protocol.h"
#include "cluster/model/rules.h"

// The controller's decisions, as pure functions of what it can see.
namespace bloomgrid::cluster {

// The nodes that have answered lately, and what they said.
using Reports = std::map<NodeId, Report>;

// The map of a new cluster over `nodes`, less its `cluster` and `seed`. Throws kInvalid if they
// cannot form one.
SlotMap first_map(std::span<const Registration> nodes, const ClusterSpec& spec,
                  std::uint32_t slots = kSlots);

// Brings addresses and zones up to date, and lists new nodes that answer, with no slots.
void enter_nodes(SlotMap& map, std::span<const Registration> registered, const Reports& reports);

// A node is ahead of `map`: that is stale, or the store was restored from a backup.
bool store_is_behind(const SlotMap& map, const Reports& reports);

struct Step {
  SlotMap map;
  // Live primaries that are being replaced. They should finish their adds before the map is
  // written, so that no client is left unsure; safety does not depend on it.
  std::map<NodeId, SlotSet> handovers;
};

// The next map on the way from what is to what is wanted, if any step can be taken. Reports may
// be stale or missing: that delays a step, or makes a needless one, but never an unsafe one.
std::optional<Step> next_step(const SlotMap& map, std::span<const Registration> registered,
                              const Reports& reports, const Rules& rules);

}  // namespace bloomgrid::cluster
