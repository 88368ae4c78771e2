#include "cluster/control/recovery.h"

#include <fmt/core.h>

#include <set>

#include "cluster/control/records.h"

namespace bloomgrid::cluster {
namespace {

// What the members say of one filter.
struct Sighting {
  Binding label;                                      // the newest
  bool misnamed = false;                              // some have an older one
  std::set<std::pair<std::uint32_t, NodeId>> copies;  // of a partition, on a member

  void weigh(const Binding& other) {
    misnamed |= other.version != label.version;
    if (other.version > label.version) label = other;
  }
};

std::map<FilterId, Sighting> sight_filters(const SlotMap& map, const Inventories& inventories) {
  std::map<FilterId, Sighting> sightings;
  for (const auto& [node, inventory] : inventories) {
    for (const SurveyedFilter& filter : inventory.filters) {
      if (filter.generation.number != 0) continue;
      const Binding label = decode_binding(filter.label);
      for (const auto& partition : filter.partitions) {
        if (!map.slots[map.slot_of(filter.id, partition.index)].has_member(node)) continue;
        const auto [sighting, first] = sightings.try_emplace(filter.id);
        if (first) sighting->second.label = label;
        sighting->second.weigh(label);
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

// The filters that names stand for. Of several with one name, that is the one that a clear or a
// renaming was putting in another's place, or else the one on most replicas.
std::map<std::string, Binding> choose_filters(const std::map<FilterId, Sighting>& sightings,
                                              const SlotMap& map, const Inventories& inventories) {
  std::map<std::string, Binding> chosen;
  std::map<std::string, std::pair<bool, std::size_t>> best;
  for (const auto& [id, sighting] : sightings) {
    Binding binding = sighting.label;
    const bool whole = is_whole(binding, &sighting, map, inventories);
    std::erase_if(binding.retiring,
                  [&](const Retiring& old) { return !sightings.contains(old.id); });
    const bool replaces = !binding.retiring.empty();
    binding.pending = replaces || sighting.misnamed;
    const std::pair rank(replaces, sighting.copies.size());
    if ((!whole && !replaces) || rank <= best[binding.name]) continue;
    best[binding.name] = rank;
    chosen[binding.name] = binding;
  }
  return chosen;
}

// Nothing says whether an expiry was put off since, so none is kept, but for abandoned loads'.
Binding without_expiry(Binding binding) {
  if (!binding.staged()) binding.expires_at.reset();
  return binding;
}

// What must take the place of an entry, if anything. `held` is the filter that has its name on the
// nodes. A pending entry is judged like any other, since they may have left it far behind.
std::optional<Binding> correct(const Binding& entry, const Binding* held, const Sighting* sighting,
                               const SlotMap& map, const Inventories& inventories) {
  if (held != nullptr && (held->id != entry.id || held->version != entry.version)) return *held;
  if (held == nullptr && entry.id != FilterId{}) {
    if (sighting != nullptr && sighting->label.version > entry.version) {
      return Binding{.name = entry.name, .plan = entry.plan, .pending = true};
    }
    if (!is_whole(entry, sighting, map, inventories)) {
      return Binding{entry.name, entry.id, entry.plan}.dropping();
    }
  }
  return entry.expires_at && !entry.staged() ? std::optional(entry) : std::nullopt;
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
  for (const BindingPtr& entry : catalog) {
    const auto sighting = sightings.find(entry->id);
    if (sighting != sightings.end() && entry->version > sighting->second.label.version)
      sighting->second.weigh(*entry);
  }
  std::map<std::string, Binding> chosen = choose_filters(sightings, map, inventories);
  std::vector<Amendment> amendments;
  std::set<FilterId> accounted_for;
  const auto account_for = [&](const Binding& binding) {
    for (const Retiring& filter : binding.dropping().retiring) accounted_for.insert(filter.id);
  };
  for (const BindingPtr& entry : catalog) {
    const auto held = chosen.extract(entry->name);
    const auto sighting = sightings.find(entry->id);
    const std::optional<Binding> corrected =
        correct(*entry, held ? &held.mapped() : nullptr,
                sighting == sightings.end() ? nullptr : &sighting->second, map, inventories);
    if (corrected) amendments.push_back({without_expiry(*corrected), entry->revision});
    account_for(corrected.value_or(*entry));
    if (held) account_for(held.mapped());
  }
  for (const auto& [name, binding] : chosen) {
    amendments.push_back({without_expiry(binding)});
    account_for(binding);
  }
  // The rest are nobody's. The controller drops them, under names that nobody uses.
  for (const auto& [id, sighting] : sightings) {
    if (accounted_for.contains(id)) continue;
    amendments.push_back(
        {Binding{fmt::format("\x01retired {:016x}", raw(id)), id, sighting.label.plan}.dropping()});
  }
  return amendments;
}

}  // namespace bloomgrid::cluster
