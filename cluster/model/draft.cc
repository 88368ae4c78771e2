#include "cluster/model/draft.h"

#include <algorithm>
#include <utility>

namespace bloomgrid::cluster {
namespace {

// A node's slot repels its others up to this many of their average gaps away.
constexpr double kReachInGaps = 4;
// How much having many peers counts beside keeping a node's slots apart.
constexpr double kOverlapWeight = 2;

}  // namespace

Draft::Draft(FairShares fair, std::vector<Terms> terms)
    : fair_(std::move(fair)),
      terms_(std::move(terms)),
      held_(nodes()),
      load_(nodes()),
      holders_(fair_.slots),
      zone_slots_(fair_.zones.size()),
      nearness_(fair_.slots * nodes()),
      overlap_(nodes() * nodes()) {
  for (std::size_t slot = 0; slot < fair_.slots; ++slot) {
    for (std::size_t zone = 0; zone < fair_.zones.size(); ++zone) tally_zone(zone, slot);
    for (std::size_t node = 0; node < nodes(); ++node) {
      if (terms_[node].before[slot]) add(node, slot);
    }
  }
}

void Draft::add(std::size_t node, std::size_t slot) {
  holders_[slot].push_back(node);
  tally(node, slot, 1);
}

void Draft::remove(std::size_t node, std::size_t slot) {
  std::erase(holders_[slot], node);
  tally(node, slot, -1);
}

SlotSet Draft::transferable(std::size_t from, std::size_t to) const {
  SlotSet slots = held_[from] & ~terms_[from].pinned & ~held_[to] & terms_[to].eligible;
  if (fair_.zone_of[from] != fair_.zone_of[to]) {
    slots &= zone_slots(from).spare & zone_slots(to).open;
  }
  return slots;
}

double Draft::clustering(std::size_t node, std::size_t slot) const {
  double overlap = 0;
  for (const std::size_t peer : holders_[slot]) overlap += overlap_[peer * nodes() + node];
  // Every slot of a node far over its share is crowded, which says nothing against this one.
  const double overload = std::max(1.0, load_[node] / fair_.share[node]);
  return (nearness_[slot * nodes() + node] + kOverlapWeight * overlap) / overload;
}

void Draft::tally(std::size_t node, std::size_t slot, int change) {
  held_[node][slot] = change > 0;
  load_[node] += change;
  if (!terms_[node].before[slot]) moves_ += change;
  tally_zone(fair_.zone_of[node], slot);

  const auto slots = static_cast<double>(fair_.slots);
  for (const std::size_t peer : holders_[slot]) {
    if (peer == node) continue;
    const double by_chance = std::max(1.0, fair_.share[node] * fair_.share[peer] / slots);
    overlap_[node * nodes() + peer] += change / by_chance;
    overlap_[peer * nodes() + node] += change / by_chance;
  }

  const double reach = slots * std::min(0.5, kReachInGaps / fair_.share[node]);
  const double fading = 1 / reach;
  const std::size_t wrap = fair_.slots - 1;
  for (std::size_t distance = 1; static_cast<double>(distance) < reach; ++distance) {
    const double closeness = 1 - static_cast<double>(distance) * fading;
    for (const std::size_t near : {slot + distance, slot - distance}) {
      nearness_[(near & wrap) * nodes() + node] += change * closeness * closeness;
    }
  }
}

void Draft::tally_zone(std::size_t zone, std::size_t slot) {
  std::size_t count = 0;
  for (const std::size_t node : holders_[slot]) count += fair_.zone_of[node] == zone ? 1 : 0;
  const auto [fewest, most] = fair_.zones[zone];
  zone_slots_[zone].lacking[slot] = count < fewest;
  zone_slots_[zone].open[slot] = count < most;
  zone_slots_[zone].spare[slot] = count > fewest;
  zone_slots_[zone].excess[slot] = count > most;
}

}  // namespace bloomgrid::cluster
