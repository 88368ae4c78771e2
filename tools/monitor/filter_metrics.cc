#include "tools/monitor/filter_metrics.h"

#include <cmath>

#include "common/filter/error_model.h"

namespace bloomgrid::tools {
namespace {

constexpr std::ptrdiff_t kFiltersPerRanking = 20;
constexpr double kNearlyFull = 0.9;

// 0 for a filter of an explicit shape, which has no capacity.
double capacity_used(const FilterInfo& filter) {
  if (filter.spec.capacity == 0) return 0;
  return static_cast<double>(filter.inserted) / static_cast<double>(filter.spec.capacity);
}

double nearness_to_refusing(const FilterInfo& filter) {
  return filter.spec.expansion == 0 ? capacity_used(filter) : 0;
}

double size_in_bits(const FilterInfo& filter) { return static_cast<double>(filter.bits); }

// Each ranking picks from those that the earlier ones have left. Ties go to the larger filter, then
// by name, so that series stay.
std::vector<const FilterInfo*> most_notable(std::span<const FilterInfo> filters) {
  std::vector<const FilterInfo*> ranked;
  ranked.reserve(filters.size());
  for (const FilterInfo& filter : filters) ranked.push_back(&filter);
  auto rest = ranked.begin();
  for (const auto score : {size_in_bits, nearness_to_refusing, capacity_used}) {
    const auto end = rest + std::min(kFiltersPerRanking, ranked.end() - rest);
    std::partial_sort(rest, end, ranked.end(), [&](const FilterInfo* a, const FilterInfo* b) {
      return std::forward_as_tuple(score(*b), b->bits, a->name) <
             std::forward_as_tuple(score(*a), a->bits, b->name);
    });
    rest = end;
  }
  ranked.erase(rest, ranked.end());
  return ranked;
}

struct Expectation {
  double fill_ratio = 0;
  double error_rate = 0;
};

// Of a layer that has counted `keys` new keys. It has also absorbed those that it took for seen,
// whose number depends on the rate in turn.
Expectation expect_layer(LayerShape shape, std::uint64_t keys) {
  constexpr int kRounds = 6;
  constexpr double kSaturated = 0.999;
  shape.key_limit = keys;
  double rate = 0;
  for (int round = 0; round < kRounds; ++round) {
    rate = std::clamp(error_rate_bound(shape, keys), 0.0, kSaturated);
    keys = absorbed_keys(shape, rate);
  }
  const double draws = static_cast<double>(keys) * shape.hashes();
  return {-std::expm1(-draws / static_cast<double>(shape.bits())), rate};
}

// Of an average partition, whose keys fill its layers in turn.
Expectation expect(const FilterPlan& plan, const FilterInfo& filter) {
  std::uint64_t keys = (filter.inserted + plan.spec.partitions - 1) / plan.spec.partitions;
  double bits_set = 0;
  double rate = collision_rate(static_cast<double>(filter.inserted));
  for (std::uint32_t index = 0; index < filter.layers && keys > 0; ++index) {
    const LayerShape shape = plan_layer(plan, index);
    const std::uint64_t taken = index + 1 == filter.layers ? keys : std::min(keys, shape.key_limit);
    const Expectation layer = expect_layer(shape, taken);
    bits_set += layer.fill_ratio * static_cast<double>(shape.bits());
    rate += (1 - rate) * layer.error_rate;
    keys -= taken;
  }
  const double lost = static_cast<double>(filter.lost_partitions) / plan.spec.partitions;
  const double fill = bits_set * plan.spec.partitions / size_in_bits(filter);
  return {std::lerp(fill, 1.0, lost), std::lerp(rate, 1.0, lost)};
}

void report_one(Exposition& out, const FilterInfo& filter, const router::Directory& directory) {
  const Exposition::Labels labels = {{"filter", label_value(filter.name)}};
  out.add("bloomgrid_filter_keys", "New keys that it has taken.", filter.inserted, labels);
  out.add("bloomgrid_filter_bytes", "Size of one replica.", filter.bits / 8, labels);
  out.add("bloomgrid_filter_layers", "Layers; more than 1 once it has grown.", filter.layers,
          labels);
  out.add("bloomgrid_filter_may_grow", "0 if it never grows.", filter.spec.expansion != 0, labels);
  if (filter.spec.capacity != 0) {
    out.add("bloomgrid_filter_capacity_keys", "The capacity that it was created with.",
            filter.spec.capacity, labels);
    out.add("bloomgrid_filter_target_error_rate", "The error rate that it was created with.",
            filter.spec.error_rate, labels);
  }
  const cluster::BindingPtr binding = directory.find(filter.name);
  if (!binding || binding->plan.spec != filter.spec) return;  // the name has just been rebound
  if (filter.spec.window_millis != 0) return;  // its count does not say how full each generation is
  const Expectation expected = expect(binding->plan, filter);
  out.add("bloomgrid_filter_fill_ratio", "Share of its bits that are set, from its count.",
          expected.fill_ratio, labels);
  out.add("bloomgrid_filter_estimated_error_rate", "False positive rate, from its count.",
          expected.error_rate, labels);
}

}  // namespace

Exposition filter_metrics(std::span<const FilterInfo> filters, const router::Directory& directory) {
  std::uint64_t keys = 0;
  std::uint64_t bytes = 0;
  std::size_t grown = 0;
  std::size_t nearly_full = 0;
  std::size_t with_losses = 0;
  for (const FilterInfo& filter : filters) {
    keys += filter.inserted;
    bytes += filter.bits / 8;
    grown += filter.layers > 1 ? 1 : 0;
    nearly_full += nearness_to_refusing(filter) >= kNearlyFull ? 1 : 0;
    with_losses += filter.lost_partitions > 0 ? 1 : 0;
  }
  Exposition out;
  out.add("bloomgrid_filters", "Filters in the cluster.", filters.size());
  out.add("bloomgrid_filters_keys", "New keys that all filters have taken.", keys);
  out.add("bloomgrid_filters_bytes", "Size of one replica of all filters.", bytes);
  out.add("bloomgrid_filters_grown", "Filters that have grown.", grown);
  out.add("bloomgrid_filters_nearly_full", "Filters that may not grow and are 90% full or more.",
          nearly_full);
  out.add("bloomgrid_filters_with_losses", "Filters of which an operator has given up a part.",
          with_losses);
  for (const FilterInfo* filter : most_notable(filters)) report_one(out, *filter, directory);
  return out;
}

}  // namespace bloomgrid::tools
