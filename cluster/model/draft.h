#pragma once

#include <cstddef>
#include <vector>

#include "cluster/model/fair_share.h"
#include "cluster/model/slot_map.h"

namespace bloomgrid::cluster {

// Steps of this size, kSlots over the golden ratio, visit every slot and keep far from the last
// few.
inline constexpr std::size_t kScatteringStride = 633;

// A placement in the making, with the tallies that say quickly which changes are allowed and which
// spread it best. Nodes are known by their index in the FairShares.
class Draft {
 public:
  // What is given about one node.
  struct Terms {
    SlotSet before;    // it holds these to begin with; any other that it ends with is a move
    SlotSet pinned;    // it must keep these
    SlotSet eligible;  // it may take these
  };

  Draft(FairShares fair, std::vector<Terms> terms);

  void add(std::size_t node, std::size_t slot);
  void remove(std::size_t node, std::size_t slot);

  [[nodiscard]] const FairShares& fair() const { return fair_; }
  [[nodiscard]] std::size_t nodes() const { return terms_.size(); }
  [[nodiscard]] const Terms& terms(std::size_t node) const { return terms_[node]; }
  [[nodiscard]] const SlotSet& held(std::size_t node) const { return held_[node]; }
  [[nodiscard]] int load(std::size_t node) const { return load_[node]; }
  [[nodiscard]] const std::vector<std::size_t>& holders(std::size_t slot) const {
    return holders_[slot];
  }
  [[nodiscard]] int moves() const { return moves_; }

  // The slots of which a node's zone has under its fewest, under its most, and so on.
  struct ZoneSlots {
    SlotSet lacking;
    SlotSet open;
    SlotSet spare;
    SlotSet excess;
  };
  [[nodiscard]] const ZoneSlots& zone_slots(std::size_t node) const {
    return zone_slots_[fair_.zone_of[node]];
  }

  // The slots that one node may hand to another.
  [[nodiscard]] SlotSet transferable(std::size_t from, std::size_t to) const;

  // How badly `slot` suits `node`: high if the node has slots near it, or already shares many with
  // its holders.
  [[nodiscard]] double clustering(std::size_t node, std::size_t slot) const;

 private:
  void tally(std::size_t node, std::size_t slot, int change);
  void tally_zone(std::size_t zone, std::size_t slot);

  FairShares fair_;
  std::vector<Terms> terms_;
  std::vector<SlotSet> held_;
  std::vector<int> load_;
  std::vector<std::vector<std::size_t>> holders_;
  int moves_ = 0;
  std::vector<ZoneSlots> zone_slots_;
  std::vector<double> nearness_;  // [slot][node]: to the node's other slots
  std::vector<double> overlap_;   // [node][node]: slots in common, over what chance would give
};

}  // namespace bloomgrid::cluster
