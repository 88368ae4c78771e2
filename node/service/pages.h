#pragma once

#include "node/service/core.h"

// Copying bits between nodes, a page at a time. The source's functions throw kStale if it may not
// serve the scope.
namespace bloomgrid::node {

// What this node holds in `slots`, in order of filter id.
cluster::Survey::Reply list_holdings(const Holdings& holdings, const cluster::SlotMap& map,
                                     const SlotSet& slots);
// The bytes of bits that it holds in each slot.
std::vector<std::uint64_t> weigh_slots(const Holdings& holdings, const cluster::SlotMap& map);
// Makes every key "maybe" in the partitions that it holds in `slots`.
void fill_with_ones(Holdings& holdings, const cluster::SlotMap& map, const SlotSet& slots);
// Frees what it holds of a filter in `slots`, and the filter itself once nothing is left.
// A generation stays, even with nothing.
void free_slots(Holdings& holdings, const cluster::SlotMap& map, FilterId filter,
                const SlotSet& slots);

// The source.
cluster::Survey::Reply survey(Core& core, const cluster::Survey& request);
cluster::ComparePages::Reply compare_pages(Core& core, const cluster::ComparePages& request);

// The target. The page's layer is open.
cluster::PageProbe probe_page(HeldFilter& filter, PageId page);
// True if that may have changed anything.
bool merge_copy(HeldFilter& filter, PageId page, const cluster::PageCopy& copy);

}  // namespace bloomgrid::node
