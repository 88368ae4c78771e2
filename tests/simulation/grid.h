#pragma once

#include "router/core/router.h"
#include "tests/simulation/disk.h"
#include "tests/simulation/oracle.h"
#include "tests/simulation/store.h"

namespace bloomgrid::sim {

inline constexpr std::uint64_t kNodeMemoryBytes = 1 << 20;

struct Setup {
  int nodes = 3;
  std::uint32_t replicas = 3;
  std::uint32_t slots = 1;  // a single one starts on the first nodes, with node 0 its primary
  int spares = 0;           // of the nodes, the last start with no slots
  std::chrono::seconds replace_after = 10min;
  Mask fast_clocks = 0;  // run ahead of the others by as much as the rules allow
  cluster::Rules rules;
};

// A cluster of the production nodes and routers, on simulated machines.
class Grid {
 public:
  Grid(Timeline& time, const Setup& shape);
  ~Grid();

  // These do nothing to a machine that is in that state already.
  void start(Party party);
  void crash(Party party, bool silently = false);
  void pause(Party party);
  void resume(Party party);
  [[nodiscard]] bool up(Party party) const { return processes_[party] != nullptr; }
  [[nodiscard]] bool running(Party party) const {
    return up(party) && !processes_[party]->paused();
  }

  [[nodiscard]] const Folder& folder(Party node) const { return folders_[node]; }
  // These two need the node to be down.
  void wipe(Party node);
  void restore(Party node, const Folder& copy);
  void set_disk(Party node, DiskState state);
  // Steps its time of day, which stays wrong through restarts.
  void set_clock_error(Party party, Duration ahead);
  // As an operator would.
  void set_wanted(std::size_t slot, std::vector<NodeId> wanted);

  // As the store has it.
  [[nodiscard]] const cluster::SlotMap& map() const { return *map_; }
  [[nodiscard]] NodeId id(Party node) const { return folders_[node].id; }
  // Of machines that are up.
  node::Core& core(Party node);
  cluster::NodeLinks& service(Party node);
  router::Router& router(Party party);
  cluster::SlotSet answerable(Party node);
  const Scheduler& clock(Party party) { return *processes_[party]; }
  // Has the oracle ask every node that is up, paused or not, for acknowledged keys.
  void probe(const std::string& name, const Keys& keys);

  Timeline& timeline;
  const Setup setup;
  Network network{timeline};
  StoreServer store{timeline, network};
  Oracle oracle{timeline};
  // Runs inside each commit to the map or the catalog.
  std::function<void()> on_change = [] {};

 private:
  class Links;
  struct NodeParts;
  struct RouterParts;

  void write_map(const cluster::SlotMap& map);
  void observe(const cluster::Transaction::Write& write);
  void observe(Party node);

  cluster::MapPtr map_;
  std::array<Process*, kParties> processes_{};
  std::array<Duration, kParties> clock_errors_{};
  std::array<Folder, kMostNodes> folders_;
  std::array<DiskState, kMostNodes> disks_{};
  std::array<std::unique_ptr<NodeParts>, kMostNodes> nodes_;
  std::map<Party, std::unique_ptr<RouterParts>> routers_;
};

}  // namespace bloomgrid::sim
