#include "tests/cluster/model/placement_oracle.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <numeric>

namespace bloomgrid::cluster {
namespace {

constexpr double kRoundingError = 1e-7;

struct Vessel {
  double width = 0;
  double least = 0;
  double most = 1;
};

// Pours `total` so that the vessels stand at one level, as far as their limits allow.
std::vector<double> pour(double total, const std::vector<Vessel>& vessels) {
  std::vector<double> bends = {0};
  for (const Vessel& it : vessels)
    bends.insert(bends.end(), {it.least / it.width, it.most / it.width});
  std::ranges::sort(bends);
  std::vector<double> amounts(vessels.size());
  const auto fill_to = [&](double level) {
    std::ranges::transform(vessels, amounts.begin(), [&](const Vessel& it) {
      return std::min(std::max(level * it.width, it.least), it.most);
    });
    return std::reduce(amounts.begin(), amounts.end());
  };
  for (std::size_t i = 1; i < bends.size(); ++i) {
    const double below = fill_to(bends[i - 1]);
    if (below >= total) break;
    const double above = fill_to(bends[i]);
    if (above < total) continue;
    fill_to(std::lerp(bends[i - 1], bends[i], (total - below) / (above - below)));
    break;
  }
  return amounts;
}

// Min-cost max-flow. Boost.Graph's searches anew for each unit, which takes seconds a placement.
class Network {
 public:
  static constexpr int kSource = 0;
  static constexpr int kSink = 1;

  int add_vertex() {
    leaving_.emplace_back();
    return static_cast<int>(leaving_.size()) - 1;
  }

  void add_arc(int from, int to, int room, std::int64_t cost) {
    if (room <= 0) return;
    leaving_[from].push_back(arcs_.size());
    arcs_.push_back({to, room, cost});
    leaving_[to].push_back(arcs_.size());
    arcs_.push_back({from, 0, -cost});
  }

  std::int64_t least_cost() {
    std::int64_t cost = 0;
    while (measure()) {
      visited_.assign(leaving_.size(), false);
      while (push(kSource)) cost += distance_[kSink];
    }
    return cost;
  }

 private:
  struct Arc {
    int to;
    int room;
    std::int64_t cost;
  };

  bool measure() {
    constexpr auto kFar = std::numeric_limits<std::int64_t>::max();
    distance_.assign(leaving_.size(), kFar);
    distance_[kSource] = 0;
    for (std::deque<int> queue = {kSource}; !queue.empty(); queue.pop_front()) {
      for (const std::size_t index : leaving_[queue.front()]) {
        const auto [to, room, cost] = arcs_[index];
        if (room == 0 || distance_[queue.front()] + cost >= distance_[to]) continue;
        distance_[to] = distance_[queue.front()] + cost;
        queue.push_back(to);
      }
    }
    return distance_[kSink] != kFar;
  }

  bool push(int from) {
    if (from == kSink) return true;
    visited_[from] = true;
    for (const std::size_t index : leaving_[from]) {
      auto& [to, room, cost] = arcs_[index];
      if (room == 0 || visited_[to] || distance_[from] + cost != distance_[to] || !push(to))
        continue;
      --room;
      ++arcs_[index ^ 1].room;
      visited_[from] = false;
      return true;
    }
    return false;
  }

  std::vector<Arc> arcs_;
  std::vector<std::vector<std::size_t>> leaving_{2};
  std::vector<std::int64_t> distance_;
  std::vector<bool> visited_;
};

bool has(const std::vector<NodeId>& slot, NodeId node) {
  return std::ranges::count(slot, node) > 0;
}

}  // namespace

PlacementOracle::PlacementOracle(const std::vector<Registration>& nodes, std::size_t replicas,
                                 std::size_t slots)
    : replicas_(static_cast<int>(std::min(replicas, nodes.size()))) {
  for (const Registration& node : nodes) {
    zones_[node.zone.empty() ? to_text(node.id) : node.zone].push_back(node);
  }
  for (int room = 0; room < replicas_;) {
    ++depth_;
    for (const auto& [name, zone] : zones_) room += std::ssize(zone) >= depth_ ? 1 : 0;
  }

  // A node holds no less than when its zone is at its lowest, and no more than at its highest.
  std::vector<Vessel> all;
  for (const auto& [name, zone] : zones_) {
    std::vector<Vessel> own;
    for (const Registration& node : zone) own.push_back({static_cast<double>(node.weight)});
    const std::vector<double> least = pour(replicas_in(zone).low, own);
    const std::vector<double> most = pour(replicas_in(zone).high, own);
    for (std::size_t i = 0; i < own.size(); ++i) all.push_back({own[i].width, least[i], most[i]});
  }
  const std::vector<double> amounts = pour(replicas_, all);
  auto amount = amounts.begin();
  for (const auto& [name, zone] : zones_) {
    for (const Registration& node : zone) shares_[node.id] = *amount++ * static_cast<double>(slots);
  }
}

PlacementOracle::Range PlacementOracle::replicas_in(const std::vector<Registration>& zone) const {
  const auto size = static_cast<int>(zone.size());
  return {std::min(size, depth_ - 1), std::min(size, depth_)};
}

PlacementOracle::Range PlacementOracle::tolerated(NodeId node) const {
  const double slack = std::max(1.0, share(node) / 20) + kRoundingError;
  return {std::max(0, static_cast<int>(std::ceil(share(node) - slack))),
          static_cast<int>(share(node) + slack)};
}

bool PlacementOracle::well_spread(const std::vector<NodeId>& slot) const {
  std::ptrdiff_t distinct = 0;
  std::ptrdiff_t fullest = 0;
  std::ptrdiff_t emptiest = replicas_;
  for (const auto& [name, zone] : zones_) {
    const auto count = std::ranges::count_if(zone, [&](auto& node) { return has(slot, node.id); });
    distinct += count;
    fullest = std::max(fullest, count);
    if (count < std::ssize(zone)) emptiest = std::min(emptiest, count);
  }
  return std::ssize(slot) == replicas_ && distinct == replicas_ && fullest <= emptiest + 1;
}

Score PlacementOracle::score(const Placement& before, const Placement& after) const {
  Score score;
  std::map<NodeId, int> loads;
  for (std::size_t slot = 0; slot < after.size(); ++slot) {
    for (const NodeId node : after[slot]) {
      ++loads[node];
      score.moves += has(before[slot], node) ? 0 : 1;
    }
  }
  for (const auto& [node, share] : shares_) {
    const auto [low, high] = tolerated(node);
    score.imbalance += std::max({0, low - loads[node], loads[node] - high});
  }
  return score;
}

// Replicas flow from slots through each slot's zones to nodes. Lower limits are arcs that pay.
Score PlacementOracle::best(const Placement& before, const Placement* choices) const {
  constexpr std::int64_t kImbalance = std::int64_t{1} << 16;
  constexpr std::int64_t kZoneLacking = std::int64_t{1} << 32;
  Network network;
  std::int64_t cost = 0;
  std::map<NodeId, int> vertex_of;
  for (const auto& [node, share] : shares_) {
    const int vertex = vertex_of[node] = network.add_vertex();
    const auto [low, high] = tolerated(node);
    network.add_arc(vertex, Network::kSink, low, -kImbalance);
    network.add_arc(vertex, Network::kSink, high - low, 0);
    network.add_arc(vertex, Network::kSink, kSlots, kImbalance);
    cost += low * kImbalance;
  }
  for (std::size_t slot = 0; slot < before.size(); ++slot) {
    const int whole = network.add_vertex();
    network.add_arc(Network::kSource, whole, replicas_, 0);
    for (const auto& [name, zone] : zones_) {
      const auto chosen = [&](auto& node) { return !choices || has((*choices)[slot], node.id); };
      if (std::ranges::none_of(zone, chosen)) continue;
      const int part = network.add_vertex();
      const auto [low, high] = replicas_in(zone);
      network.add_arc(whole, part, low, -kZoneLacking);
      network.add_arc(whole, part, high - low, 0);
      cost += low * kZoneLacking;
      for (const Registration& node : zone) {
        if (!chosen(node)) continue;
        network.add_arc(part, vertex_of[node.id], 1, has(before[slot], node.id) ? 0 : 1);
      }
    }
  }
  cost += network.least_cost();
  return {cost / kImbalance, cost % kImbalance};
}

}  // namespace bloomgrid::cluster
