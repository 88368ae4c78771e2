#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "cluster/model/placement.h"

// What a placement should achieve, worked out plainly and by other means than the product's.
namespace bloomgrid::cluster {

struct Score {
  std::int64_t imbalance = 0;  // slots, over all nodes, beyond 5% or one slot of the fair share
  std::int64_t moves = 0;
};

class PlacementOracle {
 public:
  PlacementOracle(const std::vector<Registration>& nodes, std::size_t replicas, std::size_t slots);

  [[nodiscard]] double share(NodeId node) const { return shares_.at(node); }
  // The right number of distinct nodes, and no zone has two more than one with a node to spare.
  [[nodiscard]] bool well_spread(const std::vector<NodeId>& slot) const;
  [[nodiscard]] Score score(const Placement& before, const Placement& after) const;
  // The exact best of all well-spread placements; with `choices`, of those that lie within it.
  [[nodiscard]] Score best(const Placement& before, const Placement* choices = nullptr) const;

 private:
  struct Range {
    int low;
    int high;
  };
  [[nodiscard]] Range tolerated(NodeId node) const;
  [[nodiscard]] Range replicas_in(const std::vector<Registration>& zone) const;

  int replicas_;
  int depth_ = 0;  // the most replicas of a slot that some zone must take
  std::map<std::string, std::vector<Registration>> zones_;
  std::map<NodeId, double> shares_;
};

}  // namespace bloomgrid::cluster
