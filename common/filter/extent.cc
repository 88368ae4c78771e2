#include "common/filter/extent.h"

#include <bloomgrid/error.h>

#include <algorithm>
#include <cstring>

#include "common/filter/partitioned_filter.h"
#include "common/filter/window.h"

namespace bloomgrid {
namespace {

constexpr std::uint32_t kPagesPerExtent = kExtentBytes / kPageBytes;

Error misfit() { return {ErrorCode::kInvalid, "the filter has no place for these bits"}; }

std::size_t size_in(const LayerShape& shape, ExtentId id) {
  if (id.index > (shape.bytes() - 1) / kExtentBytes) throw misfit();
  return std::min<std::uint64_t>(kExtentBytes, shape.bytes() - id.index * kExtentBytes);
}

void check_size(const LayerShape& shape, const Extent& extent) {
  if (size_in(shape, extent.id) != extent.bytes.size() && !extent.bytes.empty()) throw misfit();
}

PageId first_page(ExtentId id) { return {id.partition, id.layer, id.index * kPagesPerExtent}; }

bool is_blank(std::span<const std::byte> bytes) {
  return bytes[0] == std::byte{} && std::memcmp(bytes.data(), &bytes[1], bytes.size() - 1) == 0;
}

}  // namespace

LayerShape shape_at(ExtentId id, const FilterPlan& plan) {
  return plan_layer(id.generation == 0 ? own_plan(plan) : plan, id.layer);
}

void validate(const Extent& extent, const FilterPlan& plan) {
  const ExtentId id = extent.id;
  const bool has_window = plan.spec.window_millis != 0;
  if (id.ends(plan) || (has_window ? id.generation == 0 && id.layer > 0 : id.generation != 0))
    throw misfit();
  try {
    check_size(shape_at(id, plan), extent);
  } catch (const Error&) {
    throw misfit();
  }
}

Extent read_extent(const PartitionedFilter& filter, ExtentId id) {
  Extent extent{.id = id, .next = {id.partition + 1}};
  const std::uint32_t layers = filter.layers(id.partition);
  if (id.layer >= layers) return extent;
  const LayerShape shape = filter.shape(id.layer);
  // A layer's pages lie end to end.
  const std::size_t size = size_in(shape, id);
  const std::span bytes(filter.page(first_page(id)).data(), size);
  if (!is_blank(bytes)) extent.bytes.assign(reinterpret_cast<const char*>(bytes.data()), size);
  extent.layer_count = filter.count(id.partition, id.layer);
  if ((id.index + 1) * kExtentBytes < shape.bytes()) {
    extent.next = {id.partition, id.layer, id.index + 1, id.generation};
  } else if (id.layer + 1 < layers) {
    extent.next = {id.partition, id.layer + 1, 0, id.generation};
  }
  return extent;
}

void merge_extent(PartitionedFilter& filter, const Extent& extent) {
  const ExtentId id = extent.id;
  if (id.layer >= filter.layers(id.partition)) {
    validate(extent, filter.plan());
    filter.open(id.partition, id.layer + 1);
  }
  check_size(filter.shape(id.layer), extent);
  std::span rest = std::as_bytes(std::span(extent.bytes));
  for (PageId page = first_page(id); !rest.empty(); ++page.index) {
    const std::span bytes = rest.first(std::min<std::size_t>(kPageBytes, rest.size()));
    if (!is_blank(bytes)) filter.merge_page(page, bytes, PartitionedFilter::Source::kElsewhere);
    rest = rest.subspan(bytes.size());
  }
  filter.raise_count(id.partition, id.layer, extent.layer_count);
}

}  // namespace bloomgrid
