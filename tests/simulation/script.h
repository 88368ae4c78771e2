#pragma once

#include "tests/simulation/scenario.h"

namespace bloomgrid::sim {

// A scenario with the steps that hand-written schedules share. They concern slot 0 and kName.
class Script : public Scenario {
 public:
  using Scenario::Scenario;
  using Parties = std::vector<Party>;

  void want(const Parties& nodes, std::size_t slot = 0);
  // These return at the very moment that it is so.
  void await_members(const Parties& nodes);
  void await_joiner(Party node);
  void await_proven(Party node);
  void await_map_at(Party node);
  void await_stopped(Network::BarrierId barrier);

  // Cuts these off from all others, both ways.
  void isolate(Mask parties);
  Network::BarrierId hold_requests(Mask kinds, Mask from, Mask to);
  Network::BarrierId hold_replies(Mask kinds, Mask from, Mask to);
  void restart(Party node);
  void restart_from(Party node, const Folder& copy);

  // Adds fresh keys, which a fence may keep from being acknowledged.
  void try_keys();
  // The answers appear once the add has ended.
  std::shared_ptr<const Answers> begin_add(const Keys& keys);
  void add_at_node(Party node, const Keys& keys);
  void require_found(Party router, const Keys& keys);
  // Delivers an order to open `id`, like one that has been long on its way.
  void order_late(Party node, FilterId id);
  FilterId filter() { return grid.oracle.ids_of(kName).back().id; }

 private:
  [[nodiscard]] std::vector<NodeId> ids(const Parties& nodes) const;
};

// Played from a healthy cluster, which must heal afterwards.
struct Schedule {
  const char* name;
  std::optional<cluster::Fence> needs;  // without which it breaks a promise
  Setup setup;
  void (*play)(Script&);
};

std::vector<Schedule> failover_schedules();
std::vector<Schedule> copy_schedules();
std::vector<Schedule> catalog_schedules();
std::vector<Schedule> stray_schedules();
std::vector<Schedule> window_schedules();

}  // namespace bloomgrid::sim
