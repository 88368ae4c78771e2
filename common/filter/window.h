#pragma once

#include "common/base/ids.h"
#include "common/base/scheduler.h"
#include "common/filter/plan.h"

// A filter with a window is a series of *generations*, each an ordinary filter that takes the adds
// of 9/44 of a window. docs/windows.md gives the arithmetic, which is part of the stored format.
namespace bloomgrid {

class Window {
 public:
  // The current generation and the five before it, and one that a peer may have begun early.
  static constexpr unsigned kMostGenerations = 7;

  explicit constexpr Window(const FilterSpec& spec) : millis_(spec.window_millis) {}

  // They count from 1.
  [[nodiscard]] constexpr std::uint64_t generation_at(WallTime time) const {
    return std::max<std::int64_t>(time.time_since_epoch().count(), 0) * 44 / (9 * millis_) + 1;
  }
  [[nodiscard]] constexpr WallTime start_of(std::uint64_t generation) const {
    return WallTime(WallTime::duration(((generation - 1) * 9 * millis_ + 43) / 44));
  }
  [[nodiscard]] constexpr bool has_expired(std::uint64_t generation, WallTime time) const {
    return generation + 5 < generation_at(time);
  }
  // Between any two nodes' clocks.
  [[nodiscard]] constexpr WallTime::duration allowed_skew() const {
    return WallTime::duration(millis_ / 50);
  }

 private:
  std::uint64_t millis_;
};

// Which generation of which filter some bits are. Zeros for those that are a filter in themselves.
struct Generation {
  FilterId of{};
  std::uint64_t number = 0;

  // That of the filter which holds it. It starts at the same slot as `of`.
  [[nodiscard]] constexpr FilterId id() const {
    return FilterId{raw(of) + (number * 0x9e3779b97f4a7c15 << 10)};
  }
  friend auto operator<=>(const Generation&, const Generation&) = default;
};

// What is held under the filter's own id. With a window, that is one line for each partition, which
// shows that the partition is here and takes no keys.
constexpr FilterPlan own_plan(FilterPlan plan) {
  if (plan.spec.window_millis != 0) plan.first_layer.lines = 1;
  return plan;
}

// The most that one replica takes before it grows.
constexpr std::uint64_t peak_bytes(const FilterPlan& plan) {
  return plan.bytes() * (plan.spec.window_millis != 0 ? Window::kMostGenerations : 1);
}

}  // namespace bloomgrid
