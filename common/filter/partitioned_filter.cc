#include "common/filter/partitioned_filter.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <numeric>

#include "common/filter/kernel.h"
#include "common/filter/layer_stack.h"

namespace bloomgrid {
namespace {

using kernel::Admission;
using kernel::KeyIndex;
using kernel::kMaxKeys;
using kernel::Selection;
using KeyBuffer = std::array<KeyIndex, kMaxKeys>;

constexpr KeyBuffer kAllKeys = [] {
  KeyBuffer keys{};
  std::iota(keys.begin(), keys.end(), KeyIndex{0});
  return keys;
}();

// Calls visit(offset, keys) on each of the pieces of a batch that the kernel can take.
template <class Visit>
void for_each_piece(std::size_t size, Visit visit) {
  for (std::size_t offset = 0; offset < size; offset += kMaxKeys) {
    visit(offset, Selection(kAllKeys).first(std::min(kMaxKeys, size - offset)));
  }
}

// The keys that `keep` accepts, written to `buffer`, which may be where they are now.
template <class Keep>
Selection select(Selection keys, KeyBuffer& buffer, Keep keep) {
  std::size_t kept = 0;
  for (const KeyIndex key : keys) {
    buffer[kept] = key;
    kept += keep(key) ? 1 : 0;
  }
  return {buffer.data(), kept};
}

[[noreturn]] void throw_refusal(Mark refusal) {
  if (refusal == Mark::full()) throw Error(ErrorCode::kFull, "the filter cannot have more layers");
  throw Error(ErrorCode::kNoMemory, "the memory limit leaves no room for the filter's bits");
}

}  // namespace

// Works a layer at a time. Keys keep their order within a partition's layer, and meet nowhere else,
// so the outcome is that of taking them one by one.
struct PartitionedFilter::State : LayerStack {
  using LayerStack::LayerStack;

  void lookup(const Digest* digests, Selection keys, Answer* answers) const {
    std::array<const Layer*, kMaxLayers> later;
    std::size_t count = 0;
    for (const Layer* layer = first().following(); layer != nullptr; layer = layer->following()) {
      later[count++] = layer;
    }
    std::fill_n(answers, keys.size(), Answer::kAbsent);
    KeyBuffer buffer;
    while (count > 0) {  // the last layers hold the most keys
      kernel::find(*later[--count], digests, keys, Answer::kAbsent, answers);
      keys = select(keys, buffer, [&](KeyIndex key) { return answers[key] == Answer::kAbsent; });
    }
    kernel::find(first(), digests, keys, Answer::kFailed, answers);
  }

  void add(const Digest* digests, Selection keys, Mark* marks) {
    KeyBuffer buffer;
    for (Layer* layer = &first(); !keys.empty(); layer = layer->following()) {
      if (layer->last_of == 0) {
        keys = pass_through(*layer, digests, keys, marks, buffer);
      } else {
        keys = {buffer.data(),
                kernel::insert(*layer, digests, keys, Admission::kUpToLimit, marks, buffer.data())};
        keys = reach(layer->index + 1, digests, keys, marks, buffer);
      }
    }
  }

  // Stores each key in the layer that its mark names, and rewrites the mark.
  void repeat(const Digest* digests, Selection keys, Admission admission, Mark* marks) {
    std::uint64_t named_layers = 0;
    for (const KeyIndex key : keys) {
      if (marks[key].is_stored()) named_layers |= std::uint64_t{1} << marks[key].layer();
    }
    KeyBuffer buffer;
    for (; named_layers != 0; named_layers &= named_layers - 1) {
      const auto index = static_cast<std::uint32_t>(std::countr_zero(named_layers));
      Selection named = select(keys, buffer, [&](KeyIndex key) {
        return marks[key].is_stored() && marks[key].layer() == index;
      });
      if (index > 0) named = reach(index, digests, named, marks, buffer);
      if (!named.empty()) kernel::insert(*at(index), digests, named, admission, marks, nullptr);
    }
  }

  // For a layer that takes no new keys, so that a lookup will do. Returns the keys that go on.
  static Selection pass_through(const Layer& layer, const Digest* digests, Selection keys,
                                Mark* marks, KeyBuffer& buffer) {
    std::array<Answer, kMaxKeys> answers;
    std::fill_n(answers.begin(), keys.back() + 1, Answer::kAbsent);
    kernel::find(layer, digests, keys, Answer::kFailed, answers.data());
    return select(keys, buffer, [&](KeyIndex key) {
      marks[key] =
          answers[key] == Answer::kMaybe ? Mark::stored(layer.index, false) : Mark::not_held();
      return answers[key] == Answer::kAbsent;
    });
  }

  // Grows the keys' partitions to have layer `index`. Marks the keys refused; returns the others.
  Selection reach(std::uint32_t index, const Digest* digests, Selection keys, Mark* marks,
                  KeyBuffer& buffer) {
    const Layer* layer = at(index);
    return select(keys, buffer, [&](KeyIndex key) {
      const std::uint32_t partition = partition_of(digests[key], plan().spec.partitions);
      if (layer != nullptr && layer->bits_of(partition) != nullptr) return true;
      const std::optional<Mark> refusal =
          first().bits_of(partition) == nullptr ? Mark::not_held() : grow(partition, index + 1);
      if (refusal) marks[key] = *refusal;
      layer = at(index);
      return !refusal;
    });
  }

  [[nodiscard]] Layer& open_layer(std::uint32_t partition, std::uint32_t index) const {
    if (index >= height(partition)) {
      throw Error(ErrorCode::kInvalid,
                  fmt::format("partition {} has no layer {} here", partition, index));
    }
    return *at(index);
  }

  [[nodiscard]] std::span<std::byte> page(PageId id) const {
    const Layer& layer = open_layer(id.partition, id.layer);
    if (id.index >= page_count(layer.shape)) {
      throw Error(ErrorCode::kInvalid, fmt::format("layer {} has no page {}", id.layer, id.index));
    }
    return {layer.bits_of(id.partition) + id.index * kPageBytes, layer.page_bytes(id.index)};
  }
};

PartitionedFilter::PartitionedFilter(const FilterPlan& plan, Arena& arena)
    : state_(std::make_unique<State>(plan, arena)) {}

PartitionedFilter::~PartitionedFilter() = default;

const FilterPlan& PartitionedFilter::plan() const { return state_->plan(); }

std::uint32_t PartitionedFilter::layers(std::uint32_t partition) const {
  return state_->height(partition);
}

LayerShape PartitionedFilter::shape(std::uint32_t layer) const {
  const Layer* found = state_->at(layer);
  return found != nullptr ? found->shape : plan_layer(plan(), layer);
}

std::uint64_t PartitionedFilter::count(std::uint32_t partition, std::uint32_t layer) const {
  if (layer >= layers(partition)) return 0;
  return state_->at(layer)->tallies[partition].count.load(std::memory_order_relaxed);
}

void PartitionedFilter::lookup(std::span<const Digest> keys, std::span<Answer> answers) const {
  assert(keys.size() == answers.size());
  for_each_piece(keys.size(), [&](std::size_t offset, Selection piece) {
    state_->lookup(&keys[offset], piece, &answers[offset]);
  });
}

FilterStats PartitionedFilter::stats(std::uint32_t partition, StatsDepth depth) const {
  FilterStats stats{.layers = layers(partition)};
  stats.partitions = stats.layers > 0 ? 1 : 0;
  for (std::uint32_t index = 0; index < stats.layers; ++index) {
    const Layer& layer = *state_->at(index);
    const std::uint64_t inserted = count(partition, index);
    stats.bits += layer.shape.bits();
    stats.inserted += inserted;
    if (index > 0) stats.grown_capacity += layer.shape.key_limit;
    if (depth == StatsDepth::kBits) {
      add_layer_estimates(stats, layer.shape, inserted,
                          kernel::count_fills({layer.bits_of(partition), layer.shape.bytes()}));
    }
  }
  return stats;
}

std::span<const std::byte> PartitionedFilter::page(PageId id) const { return state_->page(id); }

std::uint64_t PartitionedFilter::dirty_bytes() const {
  std::uint64_t bytes = 0;
  for (const Layer* layer = &state_->first(); layer != nullptr; layer = layer->following()) {
    bytes += layer->dirty_bytes.load(std::memory_order_relaxed);
  }
  return bytes;
}

void PartitionedFilter::open(std::uint32_t partition, std::uint32_t layers) {
  if (partition >= plan().spec.partitions) {
    throw Error(ErrorCode::kInvalid, fmt::format("the filter has no partition {}", partition));
  }
  if (const auto refusal = state_->grow(partition, layers)) throw_refusal(*refusal);
}

void PartitionedFilter::close(std::uint32_t partition) { state_->close(partition); }

void PartitionedFilter::add(std::span<const Digest> keys, std::span<Mark> marks) {
  assert(keys.size() == marks.size());
  for_each_piece(keys.size(), [&](std::size_t offset, Selection piece) {
    state_->add(&keys[offset], piece, &marks[offset]);
  });
}

void PartitionedFilter::apply(std::span<const Digest> keys, std::span<Mark> marks) {
  assert(keys.size() == marks.size());
  for_each_piece(keys.size(), [&](std::size_t offset, Selection piece) {
    state_->repeat(&keys[offset], piece, Admission::kAlways, &marks[offset]);
  });
}

void PartitionedFilter::replay(std::span<const Digest> keys, std::span<const Mark> marks) {
  assert(keys.size() == marks.size());
  std::array<Mark, kMaxKeys> outcomes;
  const std::uint32_t partitions = plan().spec.partitions;
  Layer* const first = &state_->first();
  for_each_piece(keys.size(), [&](std::size_t offset, Selection piece) {
    std::copy_n(&marks[offset], piece.size(), outcomes.begin());
    state_->repeat(&keys[offset], piece, Admission::kUncounted, outcomes.data());
    for (const KeyIndex key : piece) {
      const Mark logged = marks[offset + key];
      if (!logged.is_stored() || outcomes[key] == Mark::not_held()) continue;
      if (!outcomes[key].is_stored()) throw_refusal(outcomes[key]);
      if (logged.is_new()) {
        Layer* const layer = logged.layer() == 0 ? first : state_->at(logged.layer());
        add_as_sole_writer(layer->tallies[partition_of(keys[offset + key], partitions)].count, 1);
      }
    }
  });
}

void PartitionedFilter::merge_page(PageId id, std::span<const std::byte> bytes, Source source) {
  const std::span<std::byte> page = state_->page(id);
  if (bytes.size() != page.size()) {
    throw Error(ErrorCode::kInvalid, fmt::format("page {} of layer {} has {} bytes, not {}",
                                                 id.index, id.layer, page.size(), bytes.size()));
  }
  if (kernel::merge(page.data(), bytes) && source == Source::kElsewhere) mark_dirty(id);
}

void PartitionedFilter::raise_count(std::uint32_t partition, std::uint32_t layer,
                                    std::uint64_t count) {
  auto& counter = state_->open_layer(partition, layer).tallies[partition].count;
  if (counter < count) counter = count;
}

std::vector<PageId> PartitionedFilter::take_dirty_pages() {
  std::vector<PageId> pages;
  if (dirty_bytes() == 0) return pages;
  for (std::uint32_t partition = 0; partition < plan().spec.partitions; ++partition) {
    for (std::uint32_t index = 0, height = layers(partition); index < height; ++index) {
      Layer& layer = *state_->at(index);
      for (std::uint64_t page = 0; page < page_count(layer.shape); ++page) {
        if (layer.set_dirty(partition, page, false)) pages.push_back({partition, index, page});
      }
    }
  }
  return pages;
}

void PartitionedFilter::mark_dirty(PageId id) {
  // The partition may have been closed since its pages were taken.
  if (id.layer >= layers(id.partition)) return;
  Layer& layer = *state_->at(id.layer);
  assert(id.index < page_count(layer.shape));
  layer.set_dirty(id.partition, id.index, true);
}

}  // namespace bloomgrid
