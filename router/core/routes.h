#pragma once

#include <array>
#include <map>

#include "cluster/model/slot_map.h"
#include "common/base/scheduler.h"

namespace bloomgrid::router {

// Which node to ask about each slot. Pure.
class Routes {
 public:
  struct Table {
    std::vector<std::uint16_t> node_of_slot;  // indexes into the map's nodes
    bool single_node = true;                  // all slots go to one
  };

  // Brings the tables up to date.
  void update(const cluster::MapPtr& map, Instant now);
  // Reads go elsewhere for a while, where they can.
  void avoid(NodeId node, Instant now);

  [[nodiscard]] const cluster::MapPtr& map() const { return map_; }
  [[nodiscard]] const Table& for_adds() const { return primaries_; }
  // Successive turns go to successive members of each slot. One turn keeps to as few nodes as it
  // can, so that a batch is split as little as possible.
  const Table& for_reads(unsigned turn);

 private:
  template <typename Choose>
  Table make_table(Choose choose) const;

  cluster::MapPtr map_;
  std::map<NodeId, std::uint16_t> index_of_;
  std::map<NodeId, Instant> avoided_until_;
  Table primaries_;
  std::array<Table, 12> reads_;  // made on first use; 12 shares out evenly over 1 to 4 members
};

}  // namespace bloomgrid::router
