#pragma once

#include <cstdint>

namespace bloomgrid {

// Trades memory for speed: a key touches the fewest cache lines that fit the space budget.
enum class Layout : std::uint16_t {
  kBalanced = 0,  // at most 4% more bits than the textbook size
  kFast = 1,      // at most 12% more
  kClassic = 2,   // one line per hash; only the slack that the error rate needs
};

// What a user asks for when creating a filter.
struct FilterSpec {
  std::uint64_t capacity = 0;  // keys that fit before the filter grows
  double error_rate = 0;       // highest false positive rate at any fill, in (0, 1)
  Layout layout = Layout::kBalanced;
  std::uint32_t expansion = 2;   // size of each new layer over the last; 0 never grows
  std::uint32_t partitions = 0;  // 0 lets the planner choose
  // In place of a capacity and an error rate: a classic filter of this size, rounded up to whole
  // cache lines, that never grows, never refuses a key and promises no rate.
  std::uint64_t bits = 0;
  std::uint32_t hashes = 0;
  // If not 0, a key is kept for at least this long after its latest add, and for at most a quarter
  // longer. `capacity` is then the keys in one window.
  std::uint64_t window_millis = 0;

  friend bool operator==(const FilterSpec&, const FilterSpec&) = default;
};

}  // namespace bloomgrid
