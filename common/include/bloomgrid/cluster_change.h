#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// What operators ask of a cluster, and what they are told.
namespace bloomgrid {

// With nothing set: share the slots among the running nodes by their weights.
struct RebalanceSpec {
  struct Reweight {
    std::string node;          // its id or its address
    std::uint32_t weight = 1;  // 0 drains it
  };
  std::optional<Reweight> reweight;
  std::uint32_t replicas = 0;          // 0 keeps the count
  std::uint64_t bytes_per_second = 0;  // over the whole cluster; 0 for no cap
  bool dry_run = false;
};

struct RebalancePlan {
  struct Node {
    std::string address;
    std::uint32_t weight = 0;
    std::uint32_t slots_before = 0;
    std::uint32_t slots_after = 0;
    std::uint64_t bytes_before = 0;
    std::uint64_t bytes_after = 0;
  };
  std::vector<Node> nodes;
  std::uint32_t replicas = 0;
  std::uint32_t copies = 0;  // of a slot, to a node that lacks it
  std::uint64_t bytes = 0;   // in those copies
};

// How one replica compared with the others.
struct ReplicaCheck {
  std::string address;
  std::uint64_t pages = 0;    // compared, once for each other replica
  std::uint64_t lacking = 0;  // of those, the ones in which the other has bits that it does not
};

struct RecoverSpec {
  // Give up on nodes that do not answer. What only they hold is lost.
  bool accept_data_loss = false;
  bool dry_run = false;
};

struct Recovery {
  struct Loss {
    std::string filter;
    std::uint32_t lost_partitions = 0;
    std::uint32_t partitions = 0;
  };
  bool map_rebuilt = false;
  std::uint64_t filters = 0;           // in the catalog afterwards
  std::uint64_t bindings_changed = 0;  // of the catalog's entries
  std::uint32_t slots_lost = 0;
  std::vector<Loss> losses;
};

}  // namespace bloomgrid
