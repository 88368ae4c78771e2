#include "cluster/control/recovery.h"

#include <fmt/core.h>

#include <set>

#include "cluster/control/records.h"

namespace bloomgrid::cluster {
namespace {

// What the members say of one filter.
struct Sighting {
  Binding label;
  std::set<std::pair<std::uint32_t, NodeId>> copies;  // of a partition, on a member
};

std::map<FilterId, Sighting> sight_filters(const SlotMap& map, const Inventories& inventories) {
  std::map<FilterId, Sighting> sightings;
  for (const auto& [node, inventory] : inventories) {
    for (const SurveyedFilter& filter : inventory.filters) {
      for (const auto& partition : filter.partitions) {
        if (!map.slots[map.slot_of(filter.id, partition.index)].has_member(node)) continue;
        const auto [sighting, first] = sightings.try_emplace(filter.id);
        if (first) sighting->second.label = decode_binding(filter.label);
        sighting->second.copies.emplace(partition.index, node);
      }
    }
  }
  return sightings;
}

// A member that has restarted may lack a filter by being an old copy, as its older map shows. If a
// proven one lacks it, or all with the newest map do, it was being made or dropped.
bool is_whole(const Binding& filter, const Sighting* sighting, const SlotMap& map,
              const Inventories& inventories) {
  for (std::uint32_t partition = 0; partition < filter.plan.spec.partitions; ++partition) {
    const std::uint32_t slot = map.slot_of(filter.id, partition);
    bool asked = false;
    bool held = false;
    for (const NodeId member : map.slots[slot].members) {
      const auto inventory = inventories.find(member);
      if (inventory == inventories.end() || map.slots[slot].lost) continue;
      const bool has = sighting != nullptr && sighting->copies.contains({partition, member});
      if (!has && inventory->second.proven[slot]) return false;
      asked |= inventory->second.map && inventory->second.map->epoch == map.epoch;
      held |= has;
    }
    if (asked && !held) return false;
  }
  return true;
}

// The filters that names stand for. Of several with one name, that is the one that a clear was
// putting in another's place, or else the one on most replicas.
std::map<std::string, Binding> choose_filters(const std::map<FilterId, Sighting>& sightings,
                                              const SlotMap& map, const Inventories& inventories) {
  std::map<std::string, Binding> chosen;
  std::map<std::string, std::pair<bool, std::size_t>> best;
  for (const auto& [id, sighting] : sightings) {
    Binding binding = sighting.label;
    const bool whole = is_whole(binding, &sighting, map, inventories);
    std::erase_if(binding.retiring, [&](FilterId old) { return !sightings.contains(old); });
    binding.pending = !binding.retiring.empty();
    const std::pair rank(binding.pending, sighting.copies.size());
    if ((!whole && !binding.pending) || rank <= best[binding.name]) continue;
    best[binding.name] = rank;
    chosen[binding.name] = binding;
  }
  return chosen;
}

Binding dropping(const std::string& name, const Binding& filter) {
  return {name, FilterId{}, filter.plan, filter.hashing, true, {filter.id}};
}

}  // namespace

MapPtr newest_map(const MapPtr& stored, const Inventories& inventories) {
  MapPtr newest = stored;
  for (const auto& [node, inventory] : inventories) {
    if (!inventory.map) continue;
    if (newest && newest->cluster != inventory.map->cluster) {
      throw Error(ErrorCode::kInvalid,
                  fmt::format("node {} belongs to another cluster: stop it first", to_text(node)));
    }
    if (!newest || inventory.map->epoch > newest->epoch) newest = inventory.map;
  }
  if (!newest) throw Error(ErrorCode::kInvalid, "no node that answers has ever been in a cluster");
  return newest;
}

std::vector<Amendment> amend_catalog(const SlotMap& map, const std::vector<BindingPtr>& catalog,
                                     const Inventories& inventories) {
  std::map<FilterId, Sighting> sightings = sight_filters(map, inventories);
  std::map<std::string, Binding> chosen = choose_filters(sightings, map, inventories);
  std::vector<Amendment> amendments;
  const auto account_for = [&](const Binding& binding) {
    sightings.erase(binding.id);
    for (const FilterId old : binding.retiring) sightings.erase(old);
  };

  for (const BindingPtr& entry : catalog) {
    const auto held = chosen.extract(entry->name);
    const auto sighting = sightings.find(entry->id);
    // A pending entry is judged like any other, since nodes may have left it far behind.
    const bool right =
        held ? held.mapped().id == entry->id
             : entry->id == FilterId{} ||
                   is_whole(*entry, sighting == sightings.end() ? nullptr : &sighting->second, map,
                            inventories);
    if (!right)
      amendments.push_back({held ? held.mapped() : dropping(entry->name, *entry), entry->revision});
    account_for(right ? static_cast<const Binding&>(*entry) : amendments.back().binding);
    if (right && held) account_for(held.mapped());
  }
  for (const auto& [name, binding] : chosen) {
    amendments.push_back({binding});
    account_for(binding);
  }
  // The rest are nobody's. The controller drops them, under names that nobody uses.
  for (const auto& [id, sighting] : sightings) {
    amendments.push_back({dropping(fmt::format("\x01retired {:016x}", raw(id)), sighting.label)});
  }
  return amendments;
}

}  // namespace bloomgrid::cluster
