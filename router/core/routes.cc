#include "router/core/routes.h"

namespace bloomgrid::router {
namespace {

constexpr auto kAvoidFor = std::chrono::seconds(2);

}  // namespace

template <typename Choose>
Routes::Table Routes::make_table(Choose choose) const {
  Table table;
  for (const cluster::Slot& slot : map_->slots) {
    table.node_of_slot.push_back(index_of_.at(choose(slot)));
    table.single_node &= table.node_of_slot.back() == table.node_of_slot.front();
  }
  return table;
}

void Routes::update(const cluster::MapPtr& map, Instant now) {
  if (std::erase_if(avoided_until_, [&](const auto& it) { return it.second <= now; }) > 0)
    reads_ = {};
  if (map == map_) return;
  map_ = map;
  index_of_.clear();
  for (const cluster::NodeEntry& node : map->nodes) {
    index_of_.emplace(node.id, static_cast<std::uint16_t>(index_of_.size()));
  }
  primaries_ = make_table([](const cluster::Slot& slot) { return slot.primary(); });
  reads_ = {};
}

void Routes::avoid(NodeId node, Instant now) {
  if (avoided_until_.insert_or_assign(node, now + kAvoidFor).second) reads_ = {};
}

const Routes::Table& Routes::for_reads(unsigned turn) {
  turn %= static_cast<unsigned>(reads_.size());
  Table& table = reads_[turn];
  if (!table.node_of_slot.empty()) return table;
  table = make_table([&](const cluster::Slot& slot) {
    std::vector<NodeId> members = slot.members;
    std::erase_if(members, [&](NodeId node) { return avoided_until_.contains(node); });
    if (members.empty()) members = slot.members;
    std::ranges::sort(members);
    return members[turn % members.size()];
  });
  return table;
}

}  // namespace bloomgrid::router
