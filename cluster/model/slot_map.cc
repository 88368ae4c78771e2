#include "cluster/model/slot_map.h"

#include <fmt/core.h>

namespace bloomgrid::cluster {

std::vector<NodeId> Slot::holders() const {
  std::vector<NodeId> all = members;
  if (joiner) all.push_back(*joiner);
  return all;
}

bool Slot::complete() const {
  return std::ranges::all_of(wanted, [this](NodeId node) { return has_member(node); });
}

SlotSet SlotMap::slots_of(FilterId filter, std::uint32_t partitions) const {
  SlotSet found;
  for (std::uint32_t partition = 0; partition < partitions; ++partition) {
    found.set(slot_of(filter, partition));
  }
  return found;
}

SlotSet SlotMap::slots_with_member(NodeId node) const {
  return slots_where([node](const Slot& slot) { return slot.has_member(node); });
}

std::vector<std::uint32_t> SlotMap::partitions_in(const SlotSet& among, FilterId filter,
                                                  std::uint32_t partitions) const {
  std::vector<std::uint32_t> found;
  for (std::uint32_t partition = 0; partition < partitions; ++partition) {
    if (among[slot_of(filter, partition)]) found.push_back(partition);
  }
  return found;
}

const NodeEntry* SlotMap::find(NodeId node) const {
  const auto entry = std::ranges::find(nodes, node, &NodeEntry::id);
  return entry == nodes.end() ? nullptr : &*entry;
}

std::string to_text(NodeId node) { return fmt::format("{:016x}", raw(node)); }

}  // namespace bloomgrid::cluster
