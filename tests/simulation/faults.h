#pragma once

#include "tests/simulation/grid.h"

namespace bloomgrid::sim {

// Strikes at random until stop(), and more often just after the map or the catalog has changed.
// Each run draws its own mix of faults. At most one node's data is damaged at a time.
class Faults {
 public:
  explicit Faults(Grid& grid);
  void stop() { stopped_ = true; }
  void move_slot();

  // The node whose data is damaged has become a slot's only member, which no promise covers.
  [[nodiscard]] bool beyond_promises() const { return beyond_promises_; }

 private:
  using Strike = void (Faults::*)();

  void strike_now_and_then();
  void strike();
  void crash();
  void crash_many();
  void pause();
  void isolate();
  void cut_link();
  void stall_messages();
  void keep_maps_from_node();
  void cut_store();
  void spoil_weather();
  void revoke_leases();
  void spoil_disk();
  void wipe();
  void restore_copy();
  void move_slots_often();

  Party any_node() { return timeline_.below(grid_.setup.nodes); }
  Party any_process();
  Duration any_span();
  void crash_for(Party party, Duration span);
  void raise_for(Barrier barrier, Duration span);
  // Unless stop() comes first.
  void later(Duration span, Scheduler::Task task);
  // Crashes the node, if its data may be damaged now.
  bool choose_victim(Party node);
  [[nodiscard]] bool is_last_member(NodeId node) const;
  [[nodiscard]] bool damaged();

  Grid& grid_;
  Timeline& timeline_;
  std::vector<Strike> strikes_;
  Duration longest_gap_;
  Duration next_eager_strike_{};  // strikes change the map, and must not feed on themselves
  std::array<Folder, kMostNodes> copies_;
  std::optional<std::pair<Party, NodeId>> victim_;
  bool stopped_ = false;
  bool beyond_promises_ = false;
};

}  // namespace bloomgrid::sim
