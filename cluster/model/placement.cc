#include "cluster/model/placement.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "cluster/model/draft.h"
#include "cluster/model/fair_share.h"
#include "cluster/model/level_loads.h"

namespace bloomgrid::cluster {
namespace {

// How much a slot of load counts beside a slot's clustering.
constexpr double kPaceWeight = 0.25;

enum class Placed { kMayMove, kStays };

// Rendezvous hashing: each slot ranks the nodes in an order of its own. Only enough to break ties.
double affinity(std::size_t slot, NodeId node) {
  std::uint64_t mixed = (raw(node) ^ (slot * 0x9e3779b97f4a7c15)) * 0xd6e8feb86659fd93;
  mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93;
  return static_cast<double>(mixed >> 32) * 0x1p-40;
}

// Gives each slot in turn the right number of replicas in each zone, keeping all that it can. The
// loads come out near their shares, which leaves less to level.
class SlotMender {
 public:
  SlotMender(std::span<const Registration> nodes, Draft& draft) : nodes_(nodes), draft_(draft) {
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      first_load_.push_back(draft.load(node));
    }
  }

  // In scattered order, so that what the first or last choices have in common forms no clump.
  void run(Placed placed) {
    const std::size_t slots = draft_.fair().slots;
    for (std::size_t turn = 1; turn <= slots; ++turn) {
      progress_ = static_cast<double>(turn) / static_cast<double>(slots);
      mend(turn * kScatteringStride % slots, placed);
    }
  }

 private:
  using ZoneState = SlotSet Draft::ZoneSlots::*;

  void mend(std::size_t slot, Placed placed) {
    using Zone = Draft::ZoneSlots;
    const std::size_t replicas = draft_.fair().replicas;
    const std::vector<std::size_t>& holders = draft_.holders(slot);
    while (remove_one(slot, &Zone::excess)) continue;
    while ((placed == Placed::kMayMove || holders.size() < replicas) &&
           add_one(slot, &Zone::lacking)) {
      continue;
    }
    while (holders.size() > replicas && remove_one(slot, &Zone::spare)) continue;
    while (holders.size() < replicas && add_one(slot, &Zone::open)) continue;
  }

  // Counts against a node how far it is ahead of a steady pace from its first load to its share.
  [[nodiscard]] double misfit(std::size_t node, std::size_t slot) const {
    const double due =
        first_load_[node] + progress_ * (draft_.fair().share[node] - first_load_[node]);
    return kPaceWeight * (draft_.load(node) - due) + draft_.clustering(node, slot) -
           affinity(slot, nodes_[node].id);
  }

  // Adds the node that fits best among those whose zone is in `state`. False if there is none.
  bool add_one(std::size_t slot, ZoneState state) {
    std::optional<std::pair<double, std::size_t>> best;
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (!(draft_.zone_slots(node).*state)[slot] || draft_.held(node)[slot] ||
          !draft_.terms(node).eligible[slot]) {
        continue;
      }
      const std::pair choice(misfit(node, slot), node);
      if (!best || choice < *best) best = choice;
    }
    if (best) draft_.add(best->second, slot);
    return best.has_value();
  }

  // Removes the node that fits worst, likewise.
  bool remove_one(std::size_t slot, ZoneState state) {
    std::optional<std::pair<double, std::size_t>> worst;
    for (const std::size_t node : draft_.holders(slot)) {
      if (!(draft_.zone_slots(node).*state)[slot] || draft_.terms(node).pinned[slot]) continue;
      const std::pair choice(misfit(node, slot), node);
      if (!worst || choice > *worst) worst = choice;
    }
    if (worst) draft_.remove(worst->second, slot);
    return worst.has_value();
  }

  std::span<const Registration> nodes_;
  Draft& draft_;
  std::vector<int> first_load_;
  double progress_ = 0;
};

Draft share_out(std::span<const Registration> nodes, std::uint32_t replicas, std::size_t slots,
                std::vector<Draft::Terms> terms, Placed placed) {
  if (placed == Placed::kStays) {
    for (Draft::Terms& node : terms) node.pinned = node.before;
  }
  Draft draft(fair_shares(nodes, replicas, slots), std::move(terms));
  SlotMender(nodes, draft).run(placed);
  level_loads(draft);
  return draft;
}

Placement place(std::span<const Registration> unsorted, std::uint32_t replicas, Placement current,
                Placed placed) {
  std::vector<Registration> nodes(unsorted.begin(), unsorted.end());
  std::ranges::sort(nodes, {}, &Registration::id);
  const auto index_of = [&](NodeId id) -> std::optional<std::size_t> {
    const auto found = std::ranges::lower_bound(nodes, id, {}, &Registration::id);
    if (found == nodes.end() || found->id != id) return std::nullopt;
    return found - nodes.begin();
  };

  std::vector<Draft::Terms> holding(nodes.size(), {.eligible = ~SlotSet()});
  std::vector<Draft::Terms> leading(nodes.size());
  for (std::size_t slot = 0; slot < current.size(); ++slot) {
    for (const NodeId id : current[slot]) {
      if (const auto node = index_of(id)) {
        holding[*node].before.set(slot);
        leading[*node].before[slot] = id == current[slot].front();
      }
    }
  }
  const Draft copies = share_out(nodes, replicas, current.size(), std::move(holding), placed);

  // Choosing primaries is placing one replica of each slot among its holders, whatever their zones.
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    nodes[node].zone.clear();
    leading[node].eligible = copies.held(node);
    leading[node].before &= copies.held(node);
  }
  const Draft primaries = share_out(nodes, 1, current.size(), std::move(leading), placed);

  for (std::size_t slot = 0; slot < current.size(); ++slot) {
    std::vector<NodeId> ordered;
    const auto append = [&](std::optional<std::size_t> node) {
      if (node && copies.held(*node)[slot] && std::ranges::count(ordered, nodes[*node].id) == 0) {
        ordered.push_back(nodes[*node].id);
      }
    };
    std::ranges::for_each(primaries.holders(slot), append);
    std::ranges::for_each(current[slot], append, index_of);
    std::ranges::for_each(copies.holders(slot), append);
    current[slot] = std::move(ordered);
  }
  return current;
}

}  // namespace

Placement balance_placement(std::span<const Registration> nodes, std::uint32_t replicas,
                            Placement current) {
  return place(nodes, replicas, std::move(current), Placed::kMayMove);
}

Placement fill_placement(std::span<const Registration> nodes, std::uint32_t replicas,
                         Placement current) {
  return place(nodes, replicas, std::move(current), Placed::kStays);
}

}  // namespace bloomgrid::cluster
