#include "common/filter/union.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/filter/kernel.h"

namespace bloomgrid {

void check_alike(const FilterPlan& plan, const Hashing& hashing, const FilterPlan& other_plan,
                 const Hashing& other_hashing) {
  const auto same = [](const char* what, const auto& one, const auto& other) {
    if (one == other) return;
    throw Error(
        ErrorCode::kInvalid,
        fmt::format("the filters differ in their {}, so their bits cannot be combined", what));
  };
  same("capacity", plan.spec.capacity, other_plan.spec.capacity);
  same("error rate", plan.spec.error_rate, other_plan.spec.error_rate);
  same("window", plan.spec.window_millis, other_plan.spec.window_millis);
  same("growth", plan.spec.expansion, other_plan.spec.expansion);
  same("partitions", plan.spec.partitions, other_plan.spec.partitions);
  same("layout", plan, other_plan);
  same("seed", hashing.seed, other_hashing.seed);
  same("hash function", hashing, other_hashing);
}

Extent Union::join(std::span<const Extent> parts) {
  Extent joined = parts.front();
  for (const Extent& part : parts.subspan(1)) {
    joined.next = std::min(joined.next, part.next);
    joined.layer_count = std::max(joined.layer_count, part.layer_count);
    if (part.bytes.empty()) continue;
    joined.bytes.resize(std::max(joined.bytes.size(), part.bytes.size()));
    kernel::merge(reinterpret_cast<std::byte*>(joined.bytes.data()),
                  std::as_bytes(std::span(part.bytes)));
  }
  has_all_.resize(parts.size(), true);
  for (std::size_t i = 0; i < parts.size(); ++i)
    has_all_[i] = has_all_[i] && parts[i].bytes == joined.bytes;
  std::ranges::transform(fills_, kernel::count_fills(std::as_bytes(std::span(joined.bytes))),
                         fills_.begin(), std::plus());
  if (joined.ends_layer()) {
    joined.layer_count = std::max(joined.layer_count, count_layer(parts));
    fills_ = {};
    has_all_.clear();
  }
  return joined;
}

// 0 if one filter has all the bits, so that the highest of their counts will do.
std::uint64_t Union::count_layer(std::span<const Extent> parts) {
  const LayerShape shape = shape_at(parts.front().id, plan_);
  std::uint64_t sum = 0;
  for (const Extent& part : parts) sum += part.layer_count;
  FilterStats stats;
  add_layer_estimates(stats, shape, sum, fills_);
  estimated_keys_ += stats.estimated_count;
  if (std::ranges::count(has_all_, true) > 0) return 0;
  const auto count = std::min<std::uint64_t>(std::llround(stats.estimated_count), sum);
  overfull_ |= count > shape.key_limit;
  return count;
}

void Union::check_rate() const {
  if (!overfull_) return;
  if (plan_.spec.window_millis != 0) {
    throw Error(ErrorCode::kFull,
                "together the filters got more keys in one part of the window than it is sized "
                "for, so the union would exceed the error rate");
  }
  throw Error(ErrorCode::kFull,
              "together the filters hold more keys than their capacity, so the union would exceed "
              "the error rate");
}

}  // namespace bloomgrid
