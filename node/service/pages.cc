#include "node/service/pages.h"

namespace bloomgrid::node {
namespace {

std::string_view bytes_of(const HeldFilter& filter, PageId page) {
  const std::span<const std::byte> bytes = filter.bits.page(page);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::uint64_t hash_page(std::string_view bytes) { return hash_key(bytes, {}); }

bool has_page(const PartitionedFilter& bits, PageId page) {
  return page.partition < bits.plan().spec.partitions && page.layer < bits.layers(page.partition) &&
         page.index < page_count(bits.shape(page.layer));
}

}  // namespace

cluster::Survey::Reply list_holdings(const Holdings& holdings, const cluster::SlotMap& map,
                                     const SlotSet& slots) {
  cluster::Survey::Reply found;
  for (const auto& held : holdings.all()) {
    cluster::SurveyedFilter filter{held->id, held->bits.plan(), {}, held->label, held->generation};
    for (const auto index : map.partitions_in(slots, held->id, filter.plan.spec.partitions)) {
      const std::uint32_t layers = held->bits.layers(index);
      if (layers > 0) filter.partitions.push_back({index, layers});
    }
    if (!filter.partitions.empty()) found.push_back(std::move(filter));
  }
  std::ranges::sort(found, {}, &cluster::SurveyedFilter::id);
  return found;
}

std::vector<std::uint64_t> weigh_slots(const Holdings& holdings, const cluster::SlotMap& map) {
  std::vector<std::uint64_t> bytes(map.slots.size());
  for (const auto& held : holdings.all()) {
    for (std::uint32_t index = 0; index < held->bits.plan().spec.partitions; ++index) {
      for (std::uint32_t layer = 0; layer < held->bits.layers(index); ++layer) {
        bytes[map.slot_of(held->id, index)] += held->bits.shape(layer).bytes();
      }
    }
  }
  return bytes;
}

void fill_with_ones(Holdings& holdings, const cluster::SlotMap& map, const SlotSet& slots) {
  const std::vector ones(kPageBytes, std::byte{0xff});
  for (const cluster::SurveyedFilter& filter : list_holdings(holdings, map, slots)) {
    const auto held = holdings.find(filter.id);
    for (const auto& partition : filter.partitions) {
      const std::lock_guard writing(held->writing);
      for (PageId page{partition.index}; page.index < page_count(filter.plan.first_layer);
           ++page.index) {
        held->bits.merge_page(page, std::span(ones).first(held->bits.page(page).size()),
                              PartitionedFilter::Source::kElsewhere);
      }
    }
  }
}

void free_slots(Holdings& holdings, const cluster::SlotMap& map, FilterId filter,
                const SlotSet& slots) {
  const auto held = holdings.find(filter);
  if (!held) return;
  const std::uint32_t partitions = held->bits.plan().spec.partitions;
  const auto is_open = [&](std::uint32_t index) { return held->bits.layers(index) > 0; };
  // Another loop may be opening a generation's partition for an add, so only expiry drops one.
  if (held->generation.number == 0 &&
      std::ranges::none_of(map.partitions_in(~slots, filter, partitions), is_open)) {
    return holdings.drop(filter);
  }
  holdings.close_partitions({filter, map.partitions_in(slots, filter, partitions)});
}

cluster::Survey::Reply survey(Core& core, const cluster::Survey& request) {
  core.replica()->check_source(request.scope);
  const RolesPtr roles = core.replica()->roles();
  return list_holdings(core.holdings, *roles->map, request.scope.slots);
}

cluster::ComparePages::Reply compare_pages(Core& core, const cluster::ComparePages& request) {
  core.replica()->check_source(request.scope);
  cluster::ComparePages::Reply copies;
  for (const cluster::PageProbe& probe : request.probes) {
    cluster::PageCopy& copy = copies.emplace_back();
    const auto held = core.holdings.find(probe.filter);
    copy.dropped = !held;
    if (!held) continue;
    const std::lock_guard still(held->writing);
    if (!has_page(held->bits, probe.page)) throw Error(ErrorCode::kStale, "a page has gone");
    copy.layer_count = held->bits.count(probe.page.partition, probe.page.layer);
    const std::string_view bytes = bytes_of(*held, probe.page);
    if (hash_page(bytes) != probe.hash) copy.bytes = bytes;
  }
  return copies;
}

cluster::PageProbe probe_page(HeldFilter& filter, PageId page) {
  const std::lock_guard still(filter.writing);
  return {filter.id, page, hash_page(bytes_of(filter, page))};
}

bool merge_copy(HeldFilter& filter, PageId page, const cluster::PageCopy& copy) {
  const std::lock_guard writing(filter.writing);
  const bool lower = filter.bits.count(page.partition, page.layer) < copy.layer_count;
  filter.bits.raise_count(page.partition, page.layer, copy.layer_count);
  if (copy.bytes.empty()) return lower;
  filter.bits.merge_page(page, std::as_bytes(std::span(copy.bytes)),
                         PartitionedFilter::Source::kElsewhere);
  return true;
}

}  // namespace bloomgrid::node
