#include "common/filter/statistics.h"

#include <algorithm>
#include <cmath>

#include "common/filter/error_model.h"

namespace bloomgrid {

FilterStats& FilterStats::operator+=(const FilterStats& other) {
  partitions += other.partitions;
  layers = std::max(layers, other.layers);
  bits += other.bits;
  grown_capacity += other.grown_capacity;
  inserted += other.inserted;
  bits_set += other.bits_set;
  estimated_count += other.estimated_count;
  error_rate_sum += other.error_rate_sum;
  return *this;
}

void add_layer_estimates(FilterStats& partition, const LayerShape& shape, std::uint64_t count,
                         const FillHistogram& fills) {
  const auto lines = static_cast<double>(shape.lines);
  std::uint64_t bits_set = 0;
  double line_pass_rate = 0;  // full lines pass far more than their share, so no mean will do
  for (std::uint32_t fill = 1; fill <= kLineBits; ++fill) {
    if (fills[fill] == 0) continue;
    bits_set += fills[fill] * fill;
    line_pass_rate += static_cast<double>(fills[fill]) / lines *
                      std::pow(static_cast<double>(fill) / kLineBits, shape.bits_per_line);
  }

  // A layer with no clear bit is taken to have half of one, and at least the keys it counted.
  const auto bits = static_cast<double>(shape.bits());
  const double fill_ratio = std::min(static_cast<double>(bits_set), bits - 0.5) / bits;
  const double set_per_visit = (1 - std::pow(1 - 1.0 / kLineBits, shape.bits_per_line)) / lines;
  double keys = std::log1p(-fill_ratio) / std::log1p(-set_per_visit) / shape.lines_per_key;
  if (bits_set == shape.bits()) keys = std::max(keys, static_cast<double>(count));

  // Only keys that the earlier layers did not claim have reached this one. The floor matters only
  // if those are saturated, and then says little.
  const double reached = 1 - partition.error_rate_sum;
  partition.bits_set += bits_set;
  partition.estimated_count += keys / std::max(reached, 0.01);
  partition.error_rate_sum += reached * std::pow(line_pass_rate, shape.lines_per_key);
}

FilterInfo summarise(const FilterPlan& plan, const FilterStats& stats, StatsDepth depth) {
  FilterInfo info{.spec = plan.spec,
                  .hashes = plan.first_layer.hashes(),
                  .layers = stats.layers,
                  .bits = stats.bits,
                  .current_capacity = plan.spec.capacity + stats.grown_capacity,
                  .inserted = stats.inserted};
  if (depth == StatsDepth::kBits && stats.bits != 0) {
    const double by_bits = stats.error_rate_sum / plan.spec.partitions;
    info.estimates = {
        .fill_ratio = static_cast<double>(stats.bits_set) / static_cast<double>(stats.bits),
        .count = stats.estimated_count,
        .error_rate = by_bits + (1 - by_bits) * collision_rate(stats.estimated_count)};
  }
  return info;
}

}  // namespace bloomgrid
