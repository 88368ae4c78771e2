#include "tests/simulation/agreement.h"

#include <set>

#include "node/service/pages.h"

namespace bloomgrid::sim {
namespace {

// Leaves out blank pages, since a layer may be open and yet have no key.
using Pages = std::map<std::pair<FilterId, PageId>, std::vector<std::byte>>;

Pages pages_in(const node::Holdings& holdings, const cluster::SlotMap& map, std::size_t slot) {
  Pages pages;
  for (const auto& filter : node::list_holdings(holdings, map, cluster::SlotSet().set(slot))) {
    const auto held = holdings.find(filter.id);
    for (const auto& [partition, layers] : filter.partitions) {
      for (PageId page{partition}; page.layer < layers; ++page.layer) {
        for (page.index = 0; page.index < page_count(held->bits.shape(page.layer)); ++page.index) {
          const std::span<const std::byte> bytes = held->bits.page(page);
          if (std::ranges::count(bytes, std::byte{}) == std::ssize(bytes)) continue;
          pages[{filter.id, page}].assign(bytes.begin(), bytes.end());
        }
      }
    }
  }
  return pages;
}

}  // namespace

bool replicas_agree(Grid& grid) {
  for (std::size_t slot = 0; slot < grid.map().slots.size(); ++slot) {
    std::set<Pages> copies;
    for (Party node = 0; node < grid.setup.nodes; ++node) {
      if (!grid.map().slots[slot].has_member(grid.id(node))) continue;
      copies.insert(pages_in(grid.core(node).holdings, grid.map(), slot));
    }
    if (copies.size() > 1) return false;
  }
  return true;
}

}  // namespace bloomgrid::sim
