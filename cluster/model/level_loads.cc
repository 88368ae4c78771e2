#include "cluster/model/level_loads.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

// This is a min-cost flow by successive shortest paths, on a graph of the nodes alone. An edge
// hands over one slot and costs the change in moves: -1, 0 or 1. A path takes one slot off its
// first node and puts one on its last, and costs also the change in those two nodes' penalties.
namespace bloomgrid::cluster {
namespace {

constexpr double kTolerance = 0.05;
constexpr int kMovesPerExtraMove = 5;
constexpr double kRoundingError = 1e-6;

// For each slot by which a load is off. Each outweighs any path's moves, and the one after it.
constexpr std::int64_t kIntolerablePenalty = std::int64_t{1} << 40;
constexpr std::int64_t kInexactPenalty = std::int64_t{1} << 20;

// A hand-over picks the best of this many slots.
constexpr int kSlotsCompared = 64;

// By how many whole slots `load` is further than `slack` from `share`.
std::int64_t slots_beyond(int load, double share, double slack) {
  return static_cast<std::int64_t>(std::max(0.0, std::ceil(std::abs(load - share) - slack)));
}

class Leveller {
 public:
  Leveller(Draft& draft, std::int64_t inexact_penalty, int most_moves)
      : draft_(draft),
        inexact_penalty_(inexact_penalty),
        most_moves_(most_moves),
        fullest_first_(draft.nodes()),
        giving_cost_(draft.nodes()),
        taking_cost_(draft.nodes()) {
    std::iota(fullest_first_.begin(), fullest_first_.end(), 0);
    for (const std::size_t node : fullest_first_) price(node);
  }

  void run() {
    while (true) {
      measure_distances();
      std::int64_t cheapest = 0;
      for (const std::size_t node : fullest_first_) cheapest = std::min(cheapest, path_cost(node));
      if (cheapest == 0 || !follow_paths_costing(cheapest)) return;
    }
  }

 private:
  struct HandOver {
    std::size_t from;
    std::size_t to;
    std::size_t slot;
  };
  using Path = std::vector<HandOver>;

  [[nodiscard]] std::int64_t penalty(std::size_t node, int load) const {
    const double share = draft_.fair().share[node];
    const double tolerated = std::max(1.0, kTolerance * share) + kRoundingError;
    return kIntolerablePenalty * slots_beyond(load, share, tolerated) +
           inexact_penalty_ * slots_beyond(load, share, 1 - kRoundingError);
  }

  void price(std::size_t node) {
    const int load = draft_.load(node);
    giving_cost_[node] = penalty(node, load - 1) - penalty(node, load);
    taking_cost_[node] = penalty(node, load + 1) - penalty(node, load);
  }

  [[nodiscard]] std::int64_t path_cost(std::size_t last) const {
    return distance_[last] + taking_cost_[last];
  }

  // The slots whose hand-over would change the number of moves by `cost`.
  [[nodiscard]] SlotSet costing(std::int64_t cost, std::size_t from, std::size_t to) const {
    const SlotSet& giver_had = draft_.terms(from).before;
    const SlotSet& taker_had = draft_.terms(to).before;
    if (cost == 0) return ~(giver_had ^ taker_had);
    return cost > 0 ? giver_had & ~taker_had : taker_had & ~giver_had;
  }

  // Bellman-Ford from all nodes at once. Only shortest paths are followed, so no cycle is negative.
  void measure_distances() {
    struct Edge {
      std::size_t from;
      std::size_t to;
      int cost;
    };
    std::vector<Edge> edges;
    for (const std::size_t from : fullest_first_) {
      for (const std::size_t to : fullest_first_) {
        const SlotSet slots = draft_.transferable(from, to);
        if (slots.none()) continue;
        int cost = -1;
        while ((slots & costing(cost, from, to)).none()) ++cost;
        edges.push_back({from, to, cost});
      }
    }
    distance_ = giving_cost_;
    for (bool shortened = true; shortened;) {
      shortened = false;
      for (const auto [from, to, cost] : edges) {
        if (distance_[from] + cost >= distance_[to]) continue;
        distance_[to] = distance_[from] + cost;
        shortened = true;
      }
    }
  }

  // The slots whose hand-over lies on a shortest path.
  [[nodiscard]] SlotSet on_shortest_path(std::size_t from, std::size_t to) const {
    const std::int64_t cost = distance_[to] - distance_[from];
    if (std::abs(cost) > 1) return {};
    return draft_.transferable(from, to) & costing(cost, from, to);
  }

  // Serves the emptiest node first, from the fullest. False if the moves have run out.
  bool follow_paths_costing(std::int64_t cost) {
    std::vector<bool> cut_off(draft_.nodes());
    while (true) {
      std::ranges::stable_sort(fullest_first_, std::greater(), [&](std::size_t node) {
        return draft_.load(node) / draft_.fair().share[node];
      });
      const auto last = std::find_if(fullest_first_.rbegin(), fullest_first_.rend(),
                                     [&](auto n) { return !cut_off[n] && path_cost(n) == cost; });
      if (last == fullest_first_.rend()) return true;
      const Path path = find_path(*last, cut_off);
      if (path.empty()) continue;
      if (draft_.moves() + distance_[*last] - distance_[path.front().from] > most_moves_) {
        return false;
      }
      for (const auto [from, to, slot] : path) {
        draft_.remove(from, slot);
        draft_.add(to, slot);
      }
      price(path.front().from);
      price(*last);
    }
  }

  // A shortest path to `last`; if none is left, marks the nodes searched as cut off. It has the
  // fewest steps, so no two of them use one slot's room in one zone: that would give a short cut.
  Path find_path(std::size_t last, std::vector<bool>& cut_off) {
    std::vector<bool> seen = cut_off;
    std::vector<std::size_t> next(draft_.nodes());
    std::vector<std::size_t> queue = {last};
    seen[last] = true;
    for (std::size_t head = 0; head < queue.size(); ++head) {
      for (const std::size_t from : fullest_first_) {
        if (seen[from] || on_shortest_path(from, queue[head]).none()) continue;
        seen[from] = true;
        next[from] = queue[head];
        queue.push_back(from);
        if (distance_[from] != giving_cost_[from]) continue;
        Path path;
        for (std::size_t node = from; node != last; node = next[node]) {
          path.push_back({node, next[node], best_slot(node, next[node])});
        }
        return path;
      }
    }
    cut_off = seen;
    return {};
  }

  std::size_t best_slot(std::size_t from, std::size_t to) {
    const SlotSet choices = on_shortest_path(from, to);
    const std::size_t slots = draft_.fair().slots;
    std::pair<double, std::size_t> best = {std::numeric_limits<double>::infinity(), 0};
    int compared = 0;
    for (std::size_t tried = 0; tried < slots && compared < kSlotsCompared; ++tried) {
      cursor_ = (cursor_ + kScatteringStride) & (slots - 1);
      if (!choices[cursor_]) continue;
      ++compared;
      const double change = draft_.clustering(to, cursor_) - draft_.clustering(from, cursor_);
      if (change < best.first) best = {change, cursor_};
    }
    return best.second;
  }

  Draft& draft_;
  std::int64_t inexact_penalty_;
  int most_moves_;
  std::vector<std::size_t> fullest_first_;
  std::vector<std::int64_t> giving_cost_;
  std::vector<std::int64_t> taking_cost_;
  std::vector<std::int64_t> distance_;  // of the cheapest way to bring a node one more slot
  std::size_t cursor_ = 0;
};

}  // namespace

void level_loads(Draft& draft) {
  Leveller(draft, 0, std::numeric_limits<int>::max()).run();
  const int fewest_moves = draft.moves();
  Leveller(draft, kInexactPenalty, fewest_moves + fewest_moves / kMovesPerExtraMove).run();
}

}  // namespace bloomgrid::cluster
