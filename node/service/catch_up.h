#pragma once

#include "cluster/control/records.h"
#include "node/service/merge.h"

namespace bloomgrid::node {

// Proves the slots that a node holds: merges from the primary where it is the joiner, and from
// every other member where it has restarted, then makes that durable. Used on the home loop.
class CatchUp {
 public:
  // A slot that `stored` distrusts is trusted again once merged. With no other member, it stays
  // unproven.
  CatchUp(const MergeContext& context, cluster::StoredRoles& stored)
      : context_(context), stored_(stored) {}

  // Starts a pass over the unproven slots, unless one is under way.
  void poke();
  // Why the last pass fell short, if not for a passing reason.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }
  // In the pass under way.
  [[nodiscard]] std::uint64_t bytes_compared() const { return context_.bytes_compared; }

 private:
  void merge_next_group();
  void replace_lost(const SlotSet& slots, const Callback<Ok>& done);
  void save_and_prove();

  MergeContext context_;
  cluster::StoredRoles& stored_;
  RolesPtr roles_;                                 // of the pass under way
  std::map<std::vector<NodeId>, SlotSet> groups_;  // by their sources
  SlotSet merged_;
  std::string trouble_;
};

}  // namespace bloomgrid::node
