#pragma once

#include <bloomgrid/error.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "common/filter/partitioned_filter.h"

namespace bloomgrid {

inline constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

// The digests of the keys numbered from `first`. Distinct numbers give distinct digests.
std::vector<Digest> digests(std::uint64_t first, std::uint64_t count);

// The code of the Error that `action` throws.
template <class Action>
std::optional<ErrorCode> thrown_by(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

// A filter with an arena of its own and every partition open.
struct TestFilter {
  explicit TestFilter(const FilterPlan& plan, std::uint64_t memory_limit = kNoLimit);
  explicit TestFilter(const FilterSpec& spec) : TestFilter(plan_filter(spec)) {}

  std::vector<Mark> add(const std::vector<Digest>& keys);
  // Adds the keys numbered from `first`; returns how many were refused.
  std::uint64_t add_range(std::uint64_t first, std::uint64_t count);
  // Adds keys until every partition of a filter that may not grow is full.
  void fill(std::uint64_t first = 0);

  [[nodiscard]] std::vector<Answer> lookup(const std::vector<Digest>& keys) const;
  // How many of the keys numbered from `first` get kMaybe.
  [[nodiscard]] std::uint64_t found(std::uint64_t first, std::uint64_t count) const;
  // How many of `count` keys that no test adds get kMaybe.
  [[nodiscard]] double false_positives(std::uint64_t count) const;

  [[nodiscard]] FilterInfo info() const;
  [[nodiscard]] FilterInfo::Estimates estimates() const;
  [[nodiscard]] std::vector<PageId> pages() const;
  // The positions of the set bits in a partition's layer, in order.
  [[nodiscard]] std::vector<std::uint64_t> set_bits(std::uint32_t partition = 0,
                                                    std::uint32_t layer = 0) const;
  [[nodiscard]] bool same_bits_and_counts(const TestFilter& other) const;

  Arena arena;
  PartitionedFilter filter;
};

}  // namespace bloomgrid
