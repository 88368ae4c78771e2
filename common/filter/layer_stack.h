#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/filter/arena.h"
#include "common/filter/layer.h"
#include "common/filter/mark.h"
#include "common/filter/plan.h"

namespace bloomgrid {

// Owns a filter's layers and their bits, all charged to the arena. A partition always has the first
// few layers. The const members may run beside one caller of grow().
class LayerStack {
 public:
  // Throws kInvalid for an unsafe plan, or kNoMemory.
  LayerStack(const FilterPlan& plan, Arena& arena);
  ~LayerStack();

  [[nodiscard]] const FilterPlan& plan() const { return plan_; }
  [[nodiscard]] Layer& first() const { return *first_; }
  // Null if no partition has that layer.
  [[nodiscard]] Layer* at(std::uint32_t index) const;
  // How many layers the partition has.
  [[nodiscard]] std::uint32_t height(std::uint32_t partition) const;

  // Gives the partition at least `layers` layers, or changes nothing and returns the refusal.
  [[nodiscard]] std::optional<Mark> grow(std::uint32_t partition, std::uint32_t layers);
  // Frees the partition's bits, and the layers that only it had.
  void close(std::uint32_t partition);

 private:
  [[nodiscard]] bool plan_up_to(std::uint32_t layers);
  [[nodiscard]] const LayerShape& planned(std::uint32_t index) const;
  [[nodiscard]] std::uint64_t bookkeeping_bytes(std::uint32_t index) const;

  const FilterPlan plan_;
  Arena& arena_;
  Layer* first_ = nullptr;  // owns the rest through Layer::next
  // Planning is slow beside an add, so it is done once, whether or not the layer is then opened.
  std::vector<LayerShape> later_shapes_;
  std::uint32_t most_layers_ = kMaxLayers;
};

}  // namespace bloomgrid
