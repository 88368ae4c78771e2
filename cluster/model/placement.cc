#include "cluster/model/placement.h"

#include <map>
#include <tuple>

namespace bloomgrid::cluster {
namespace {

// Rendezvous hashing: each slot ranks the nodes in an order of its own.
std::uint64_t affinity(std::size_t slot, NodeId node) {
  std::uint64_t mixed = (raw(node) ^ (slot * 0x9e3779b97f4a7c15)) * 0xd6e8feb86659fd93;
  mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93;
  return mixed ^ (mixed >> 32);
}

struct Candidate {
  const Registration* node = nullptr;
  std::uint32_t slots = 0;
  std::uint32_t primaries = 0;

  [[nodiscard]] double share(std::uint32_t count) const { return (count + 0.5) / node->weight; }
};

}  // namespace

Placement fill_placement(std::span<const Registration> nodes, std::uint32_t replicas,
                         Placement current) {
  std::map<NodeId, Candidate> candidates;
  for (const Registration& node : nodes) candidates[node.id].node = &node;
  std::vector<bool> needs_primary;
  for (std::vector<NodeId>& held : current) {
    needs_primary.push_back(held.empty() || !candidates.contains(held.front()));
    if (!needs_primary.back()) ++candidates.at(held.front()).primaries;
    std::erase_if(held, [&](NodeId node) { return !candidates.contains(node); });
    for (const NodeId node : held) ++candidates.at(node).slots;
  }

  for (std::size_t slot = 0; slot < current.size(); ++slot) {
    std::vector<NodeId>& held = current[slot];
    const auto cost = [&](const auto& entry) {
      const auto& [id, candidate] = entry;
      const std::string& zone = candidate.node->zone;
      const auto in_zone = std::ranges::count_if(held, [&](NodeId other) {
        return !zone.empty() && candidates.at(other).node->zone == zone;
      });
      return std::tuple(std::ranges::count(held, id), in_zone, candidate.share(candidate.slots),
                        affinity(slot, id));
    };
    while (held.size() < std::min<std::size_t>(replicas, nodes.size())) {
      auto& [id, candidate] = *std::ranges::min_element(candidates, {}, cost);
      held.push_back(id);
      ++candidate.slots;
    }
    if (!needs_primary[slot] || held.empty()) continue;
    std::iter_swap(held.begin(), std::ranges::min_element(held, {}, [&](NodeId node) {
                     return candidates.at(node).share(candidates.at(node).primaries);
                   }));
    ++candidates.at(held.front()).primaries;
  }
  return current;
}

}  // namespace bloomgrid::cluster
