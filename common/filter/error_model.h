#pragma once

#include <cstdint>

#include "common/filter/plan.h"

// How often a layer answers wrongly. Layer shapes follow from these functions, and replicas work
// them out separately, so they are part of the stored format: they use only IEEE 754's exactly
// rounded operations (+ - * / sqrt, rounding), and even a change in their order needs a new format
// version.
namespace bloomgrid {

// ln x, for x in (0, 1].
double portable_log(double x);

// The distinct keys that a layer has absorbed by the time that it is full, at `error_rate`. That
// is more than its key limit, because a false positive is not counted: 39% more at a rate of 0.5.
std::uint64_t absorbed_keys(const LayerShape& shape, double error_rate);

// A bound on the false positive rate of a layer that has absorbed `keys` distinct keys: three
// standard deviations above the mean of such layers. Leaves out collisions of whole digests.
double error_rate_bound(const LayerShape& shape, std::uint64_t keys);

// The chance that a key's digest equals that of one of `keys` others.
constexpr double collision_rate(double keys) { return keys * 0x1p-64; }

}  // namespace bloomgrid
