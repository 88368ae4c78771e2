#pragma once

#include <span>
#include <vector>

#include "common/filter/extent.h"
#include "common/filter/statistics.h"

namespace bloomgrid {

// Throws kInvalid, naming the difference, unless the bits of two filters mean the same.
void check_alike(const FilterPlan& plan, const Hashing& hashing, const FilterPlan& other_plan,
                 const Hashing& other_hashing);

// ORs the extents of like filters, given in order. Counts do not OR, so where no one filter has all
// of a layer's bits, its count is estimated from them. Pure.
class Union {
 public:
  explicit Union(const FilterPlan& plan) : plan_(plan) {}

  // `parts` has the extent with one id from each filter. Its `next` is the id to give next.
  Extent join(std::span<const Extent> parts);

  // Throws kFull if a layer has had more keys than it can hold at the error rate.
  void check_rate() const;
  // The distinct keys in each layer so far, by their bits, added up.
  [[nodiscard]] double estimated_keys() const { return estimated_keys_; }

 private:
  std::uint64_t count_layer(std::span<const Extent> parts);

  const FilterPlan plan_;
  double estimated_keys_ = 0;
  bool overfull_ = false;
  // Of the layer so far.
  FillHistogram fills_{};
  std::vector<bool> has_all_;  // by filter
};

}  // namespace bloomgrid
