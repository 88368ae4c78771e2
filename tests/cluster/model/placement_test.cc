#include "cluster/model/placement.h"

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <random>
#include <set>

#include "common/base/result.h"
#include "tests/cluster/model/placement_oracle.h"

namespace bloomgrid::cluster {
namespace {

// A seeded cluster that keeps changing.
class History {
 public:
  explicit History(std::uint64_t seed) : random_(seed), zoning_(seed % 5), weighting_(seed % 4) {
    replicas = 1 + below(5);
    add(1 + below(std::array{6, 20, 100}[seed % 3]));
  }

  void change() {
    const std::size_t count = below(2) == 0 ? 1 : 1 + below(nodes.size() + 2);
    std::ranges::shuffle(nodes, random_);
    switch (below(6)) {
      case 0:
        return add(count);
      case 1:
        return remove(count);
      case 2:
        remove(count);
        return add(count);
      case 3:
        for (std::size_t i = 0; i < count; ++i) nodes[i % nodes.size()].weight = weight();
        return;
      case 4:
        for (std::size_t i = 0; i < count; ++i) nodes[i % nodes.size()].zone = zone();
        return;
      default:
        replicas = 1 + (replicas + below(4)) % 5;
    }
  }

  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  std::vector<Registration> nodes;
  std::uint32_t replicas = 0;

 private:
  void add(std::size_t count) {
    for (; count > 0 && nodes.size() < 100; --count) {
      nodes.push_back({NodeId{random_()}, "", zone(), weight()});
    }
  }
  void remove(std::size_t count) { nodes.resize(nodes.size() - std::min(count, nodes.size() - 1)); }

  // None, two, three, many, or most nodes in one.
  std::string zone() {
    const std::uint32_t uneven = below(5) > 0 ? 1 : below(4);
    const std::uint32_t zone =
        std::array{0U, 1 + below(2), 1 + below(3), below(20), uneven}[zoning_];
    return zone == 0 ? "" : std::to_string(zone);
  }
  // Equal, alike, any, or a few giants.
  std::uint32_t weight() {
    return std::array{1U, 1 + below(4), 1 + below(1000), below(6) == 0 ? 1000U : 1U}[weighting_];
  }

  std::mt19937_64 random_;
  std::size_t zoning_;
  std::size_t weighting_;
};

struct Change {
  std::vector<Registration> nodes;
  std::uint32_t replicas;
  Placement before;
  Placement after;

  [[nodiscard]] PlacementOracle oracle() const { return {nodes, replicas, after.size()}; }
};

// The seeds cover each size, zoning and weighting together. Each history begins with a new cluster.
void for_each_change(const std::function<void(const Change&)>& check) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    History history(seed);
    Placement placement(seed % 7 == 0 ? kSlots : 1U << history.below(10));
    for (int step = 0; step < 6 && !testing::Test::HasFailure(); ++step) {
      SCOPED_TRACE(testing::Message() << "seed " << seed << ", step " << step);
      const Placement after = balance_placement(history.nodes, history.replicas, placement);
      check({history.nodes, history.replicas, placement, after});
      placement = after;
      history.change();
    }
  }
}

Placement primaries_of(Placement placement) {
  for (auto& slot : placement) slot.resize(std::min<std::size_t>(1, slot.size()));
  return placement;
}

std::vector<Registration> equal_nodes(std::size_t count) {
  std::vector<Registration> nodes;
  for (std::size_t i = 0; i < count; ++i) {
    nodes.push_back({NodeId{i + 1}});
  }
  return nodes;
}

std::map<NodeId, int> loads_of(std::span<const std::vector<NodeId>> slots) {
  std::map<NodeId, int> loads;
  for (const auto& slot : slots) {
    for (const NodeId node : slot) ++loads[node];
  }
  return loads;
}

std::map<NodeId, Placement> slots_by_node(const Placement& placement) {
  std::map<NodeId, Placement> slots_of;
  for (const auto& slot : placement) {
    for (const NodeId node : slot) slots_of[node].push_back(slot);
  }
  return slots_of;
}

TEST(Placement, SpreadsEachSlotOverZonesAsEvenlyAsCanBe) {
  for_each_change([](const Change& change) {
    const PlacementOracle oracle = change.oracle();
    for (const auto& slot : change.after) ASSERT_TRUE(oracle.well_spread(slot));
  });
}

TEST(Placement, KeepsEachLoadWithinFivePercentOrOneSlotOfItsShare) {
  for_each_change([](const Change& change) {
    EXPECT_EQ(change.oracle().score(change.before, change.after).imbalance, 0);
  });
}

TEST(Placement, MovesAtMostAFifthMoreThanItMust) {
  for_each_change([](const Change& change) {
    const PlacementOracle oracle = change.oracle();
    const std::int64_t moves = oracle.score(change.before, change.after).moves;
    const std::int64_t fewest = oracle.best(change.before).moves;
    EXPECT_GE(moves, fewest);
    EXPECT_LE(moves * 5, fewest * 6);
  });
}

TEST(Placement, SharesPrimariesByWeightAndChangesFew) {
  for_each_change([](Change change) {
    for (Registration& node : change.nodes) node.zone.clear();
    const PlacementOracle oracle(change.nodes, 1, change.after.size());
    const Score score = oracle.score(primaries_of(change.before), primaries_of(change.after));
    const Score best = oracle.best(primaries_of(change.before), &change.after);
    EXPECT_EQ(score.imbalance, best.imbalance);
    EXPECT_LE(score.moves * 5, best.moves * 6);
  });
}

TEST(Placement, LeavesABalancedPlacementAlone) {
  for_each_change([](const Change& change) {
    EXPECT_EQ(balance_placement(change.nodes, change.replicas, change.after), change.after);
  });
}

TEST(Placement, IsTheSameWhateverTheOrderOfTheNodes) {
  for_each_change([](Change change) {
    std::ranges::reverse(change.nodes);
    EXPECT_EQ(balance_placement(change.nodes, change.replicas, change.before), change.after);
  });
}

TEST(Placement, FillingMovesNothingThatIsPlaced) {
  for_each_change([](const Change& change) {
    const Placement filled = fill_placement(change.nodes, change.replicas, change.before);
    const PlacementOracle oracle = change.oracle();
    std::set<NodeId> live;
    for (const Registration& node : change.nodes) live.insert(node.id);
    for (std::size_t slot = 0; slot < filled.size(); ++slot) {
      std::vector<NodeId> kept = change.before[slot];
      std::erase_if(kept, [&](NodeId node) { return !live.contains(node); });
      const std::set<NodeId> held(filled[slot].begin(), filled[slot].end());
      ASSERT_EQ(held.size(), std::max(kept.size(), change.after[slot].size()));
      for (const NodeId node : kept) ASSERT_TRUE(held.contains(node));
      if (kept.empty()) {
        ASSERT_TRUE(oracle.well_spread(filled[slot]));
      } else if (kept.front() == change.before[slot].front()) {
        ASSERT_EQ(filled[slot].front(), kept.front());
      }
    }
  });
}

TEST(Placement, FillingANewClusterBalancesIt) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const History cluster(seed);
    EXPECT_EQ(fill_placement(cluster.nodes, cluster.replicas, Placement(kSlots)),
              balance_placement(cluster.nodes, cluster.replicas, Placement(kSlots)));
  }
}

// A peer's even part is what chance would give it, or more where zones steer slots to its zone.
TEST(Placement, SpreadsANodesSlotsOverItsPeers) {
  for_each_change([](const Change& change) {
    if (change.after.size() < kSlots) return;
    const std::map<NodeId, Placement> slots_of = slots_by_node(change.after);
    for (const auto& [node, slots] : slots_of) {
      std::map<NodeId, int> common = loads_of(slots);
      std::map<std::string, std::pair<double, double>> zones;  // slots in common, and held
      for (const Registration& peer : change.nodes) {
        if (peer.id == node || !slots_of.contains(peer.id)) continue;
        zones[peer.zone].first += common[peer.id];
        zones[peer.zone].second += static_cast<double>(slots_of.at(peer.id).size());
      }
      for (const Registration& peer : change.nodes) {
        if (peer.id == node || !slots_of.contains(peer.id)) continue;
        const auto [in_common, held] = zones[peer.zone];
        const double even = static_cast<double>(slots_of.at(peer.id).size()) *
                            std::max(in_common / held, static_cast<double>(slots.size()) / kSlots);
        ASSERT_LE(common[peer.id], 2 * even + 5);
      }
    }
  });
}

TEST(Placement, EqualNodesShareSlotsWithAllPeersAlike) {
  Placement placement(kSlots);
  for (const std::size_t count : {6, 7, 12, 100, 20}) {
    placement = balance_placement(equal_nodes(count), 3, placement);
    const double even = 3.0 * kSlots * 2 / static_cast<double>(count * (count - 1));
    for (const auto& [node, slots] : slots_by_node(placement)) {
      for (const auto& [peer, common] : loads_of(slots)) {
        if (peer == node) continue;
        ASSERT_LE(common, 1.1 * even + 3) << count << " nodes";
      }
    }
  }
}

TEST(Placement, SpreadsConsecutiveSlotsOverTheNodes) {
  constexpr std::size_t kRun = 64;
  for_each_change([](const Change& change) {
    if (change.after.size() < kSlots) return;
    const PlacementOracle oracle = change.oracle();
    for (std::size_t first = 0; first + kRun <= kSlots; first += kRun / 2) {
      for (const auto& [node, load] : loads_of(std::span(change.after).subspan(first, kRun))) {
        ASSERT_LE(load, 1.25 * oracle.share(node) * kRun / kSlots + 4);
      }
    }
  });
}

TEST(Placement, MendsAnyPlacementWithFewMoves) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    History cluster(seed);
    Placement before(1U << cluster.below(7));
    for (auto& slot : before) {
      slot.resize(cluster.below(8));
      for (NodeId& node : slot) node = cluster.nodes[cluster.below(cluster.nodes.size())].id;
    }
    cluster.change();
    const Placement after = balance_placement(cluster.nodes, cluster.replicas, before);
    const PlacementOracle oracle(cluster.nodes, cluster.replicas, before.size());
    for (const auto& slot : after) ASSERT_TRUE(oracle.well_spread(slot));
    ASSERT_EQ(oracle.score(before, after).imbalance, 0);
    ASSERT_LE(oracle.score(before, after).moves * 5, oracle.best(before).moves * 6);
  }
}

TEST(Placement, GrowingAndShrinkingByOneReachesExactShares) {
  Placement placement(kSlots);
  for (const std::size_t count : {3, 4, 5, 6, 5, 4, 3}) {
    placement = balance_placement(equal_nodes(count), 3, placement);
    for (const auto& [node, load] : loads_of(placement)) {
      EXPECT_NEAR(load, 3.0 * kSlots / static_cast<double>(count), 0.99);
    }
  }
}

TEST(Placement, ZonesAndDistinctNodesCapAShare) {
  const std::vector<Registration> nodes = {{NodeId{1}, "", "east", 1000},
                                           {NodeId{2}, "", "east", 300},
                                           {NodeId{3}, "", "east", 100},
                                           {NodeId{4}, "", "west", 1},
                                           {NodeId{5}, "", "west", 1}};
  const std::map<NodeId, int> loads = {
      {NodeId{1}, 1024}, {NodeId{2}, 768}, {NodeId{3}, 256}, {NodeId{4}, 512}, {NodeId{5}, 512}};
  EXPECT_EQ(loads_of(balance_placement(nodes, 3, Placement(kSlots))), loads);
}

TEST(Placement, WithoutNodesEverySlotIsEmpty) {
  EXPECT_EQ(balance_placement({}, 3, {{NodeId{1}}, {}}), Placement(2));
}

TEST(Placement, RefusesANodeWithoutWeight) {
  const std::vector<Registration> nodes = {{.id = NodeId{1}, .weight = 0}};
  EXPECT_THROW(balance_placement(nodes, 1, Placement(1)), Error);
}

}  // namespace
}  // namespace bloomgrid::cluster
