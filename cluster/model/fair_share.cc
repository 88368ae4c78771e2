#include "cluster/model/fair_share.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "common/base/result.h"

namespace bloomgrid::cluster {
namespace {

using Weights = std::vector<double>;

// Here amounts are in replicas of one slot, and a rate is such an amount per unit of weight.
double amount_at(double rate, double weight) { return std::min(1.0, rate * weight); }

double amount_at(double rate, const Weights& weights) {
  double sum = 0;
  for (const double weight : weights) sum += amount_at(rate, weight);
  return sum;
}

// The least rate at which `amount`, which never falls, reaches `wanted`. At 1 every node is full.
double rate_for(double wanted, const auto& amount) {
  double low = 0;
  double high = 1;
  for (int halvings = 0; halvings < 80; ++halvings) {
    const double middle = (low + high) / 2;
    (amount(middle) < wanted ? low : high) = middle;
  }
  return high;
}

// Deals replicas to the zones in rounds, passing over those that have no node left.
std::vector<FairShares::Zone> zone_limits(const std::vector<Weights>& zones, std::size_t replicas) {
  std::vector<FairShares::Zone> limits(zones.size());
  for (std::size_t dealt = 0; dealt < replicas;) {
    for (std::size_t zone = 0; zone < zones.size(); ++zone) {
      limits[zone].fewest = limits[zone].most;
      if (limits[zone].most == zones[zone].size()) continue;
      ++limits[zone].most;
      ++dealt;
    }
  }
  return limits;
}

}  // namespace

FairShares fair_shares(std::span<const Registration> nodes, std::uint32_t replicas,
                       std::size_t slots) {
  FairShares fair{.slots = slots, .replicas = std::min<std::size_t>(replicas, nodes.size())};
  std::vector<Weights> zones;
  std::map<std::string_view, std::size_t> named;
  for (const Registration& node : nodes) {
    if (node.weight == 0) {
      throw Error(ErrorCode::kInvalid, "node " + to_text(node.id) + " has a weight of 0");
    }
    const std::size_t zone =
        node.zone.empty() ? zones.size() : named.emplace(node.zone, zones.size()).first->second;
    if (zone == zones.size()) zones.emplace_back();
    zones[zone].push_back(node.weight);
    fair.zone_of.push_back(zone);
  }
  fair.zones = zone_limits(zones, fair.replicas);

  const auto zone_amount = [&](double rate, std::size_t zone) {
    return std::clamp(amount_at(rate, zones[zone]), static_cast<double>(fair.zones[zone].fewest),
                      static_cast<double>(fair.zones[zone].most));
  };
  const double common_rate = rate_for(static_cast<double>(fair.replicas), [&](double rate) {
    double sum = 0;
    for (std::size_t zone = 0; zone < zones.size(); ++zone) sum += zone_amount(rate, zone);
    return sum;
  });
  std::vector<double> zone_rates;
  for (std::size_t zone = 0; zone < zones.size(); ++zone) {
    zone_rates.push_back(rate_for(zone_amount(common_rate, zone),
                                  [&](double rate) { return amount_at(rate, zones[zone]); }));
  }
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    fair.share.push_back(static_cast<double>(slots) *
                         amount_at(zone_rates[fair.zone_of[node]], nodes[node].weight));
  }
  return fair;
}

}  // namespace bloomgrid::cluster
