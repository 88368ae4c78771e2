#include "common/filter/layer_stack.h"

#include <bloomgrid/error.h>

#include <array>
#include <cassert>

namespace bloomgrid {

LayerStack::LayerStack(const FilterPlan& plan, Arena& arena) : plan_(plan), arena_(arena) {
  validate(plan);
  if (!arena.charge(bookkeeping_bytes(0))) {
    throw Error(ErrorCode::kNoMemory, "the memory limit leaves no room for another filter");
  }
  first_ = new Layer(plan.first_layer, 0, plan.spec.partitions);
}

LayerStack::~LayerStack() {
  for (std::uint32_t partition = 0; partition < plan_.spec.partitions; ++partition) {
    close(partition);
  }
  delete first_;
  arena_.refund(bookkeeping_bytes(0));
}

Layer* LayerStack::at(std::uint32_t index) const {
  Layer* layer = first_;
  for (; layer != nullptr && index > 0; --index) layer = layer->following();
  return layer;
}

std::uint32_t LayerStack::height(std::uint32_t partition) const {
  if (partition >= plan_.spec.partitions) return 0;
  std::uint32_t height = 0;
  for (Layer* layer = first_; layer != nullptr && layer->bits_of(partition) != nullptr;
       layer = layer->following()) {
    ++height;
  }
  return height;
}

std::optional<Mark> LayerStack::grow(std::uint32_t partition, std::uint32_t layers) {
  assert(partition < plan_.spec.partitions);
  const std::uint32_t had = height(partition);
  if (had >= layers) return std::nullopt;
  if (!plan_up_to(layers)) return Mark::full();

  // Readers may be using whatever is published, so take all the memory before publishing any.
  std::array<std::byte*, kMaxLayers> blocks{};
  std::uint64_t bookkeeping = 0;
  std::uint32_t taken = had;
  for (; taken < layers; ++taken) {
    blocks[taken] = arena_.allocate(planned(taken).bytes());
    if (blocks[taken] == nullptr) break;
    if (at(taken) == nullptr) bookkeeping += bookkeeping_bytes(taken);
  }
  if (taken < layers || !arena_.charge(bookkeeping)) {
    for (std::uint32_t i = had; i < taken; ++i) arena_.release(blocks[i], planned(i).bytes());
    return Mark::no_memory();
  }

  for (std::uint32_t index = had; index < layers; ++index) {
    if (index > 0) {
      Layer& below = *at(index - 1);
      below.set_last(partition, false);
      if (below.following() == nullptr) {
        below.next.store(new Layer(planned(index), index, plan_.spec.partitions),
                         std::memory_order_release);
      }
    }
    Layer& layer = *at(index);
    layer.set_last(partition, true);
    layer.bits[partition].store(blocks[index], std::memory_order_release);
  }
  return std::nullopt;
}

void LayerStack::close(std::uint32_t partition) {
  for (std::uint32_t index = height(partition); index-- > 0;) {
    Layer* layer = at(index);
    arena_.release(layer->bits[partition].exchange(nullptr), layer->shape.bytes());
    layer->tallies[partition].count = 0;
    layer->set_last(partition, false);
    for (std::uint64_t page = 0; page < page_count(layer->shape); ++page) {
      layer->set_dirty(partition, page, false);
    }
    if (index > 0 && layer->last_of == 0 && layer->following() == nullptr) {
      delete at(index - 1)->next.exchange(nullptr);
      arena_.refund(bookkeeping_bytes(index));
    }
  }
}

bool LayerStack::plan_up_to(std::uint32_t layers) {
  while (layers <= most_layers_ && later_shapes_.size() + 1 < layers) {
    const auto index = static_cast<std::uint32_t>(later_shapes_.size() + 1);
    try {
      later_shapes_.push_back(plan_layer(plan_, index));
    } catch (const Error&) {
      most_layers_ = index;
    }
  }
  return layers <= most_layers_;
}

const LayerShape& LayerStack::planned(std::uint32_t index) const {
  return index == 0 ? plan_.first_layer : later_shapes_[index - 1];
}

std::uint64_t LayerStack::bookkeeping_bytes(std::uint32_t index) const {
  return (index == 0 ? sizeof(LayerStack) : sizeof(LayerShape)) +
         Layer::heap_bytes(planned(index), plan_.spec.partitions);
}

}  // namespace bloomgrid
