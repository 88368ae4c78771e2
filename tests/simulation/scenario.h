#pragma once

#include "tests/simulation/client.h"

namespace bloomgrid::sim {

inline const std::string kName = "f";

// A healthy cluster with the filter kName, and steps that run it until they end. Whatever goes
// wrong becomes the timeline's violation, after which steps do nothing.
class Scenario {
 public:
  Scenario(Timeline& time, const Setup& setup);

  Answers add(Party router, const Keys& keys);
  Answers look_up(Party router, const Keys& keys);
  Status create(Party router, const std::string& name, std::uint64_t request = 0,
                const FilterSpec& spec = kSmallFilter);
  Status clear(Party router, const std::string& name = kName);
  Status drop(Party router, const std::string& name = kName);
  Status rename(Party router, const std::string& from, const std::string& to);
  // Adds fresh keys, which must be acknowledged.
  Keys store_keys(Party router, int count = 6);

  // It is a violation if this does not come about.
  void await(std::string_view what, const std::function<bool()>& reached);
  void require(std::string_view what, bool holds);

  void end_faults(Mask stay_down = 0);
  // Ends the faults. The cluster must then come to rest by itself: as wanted, with all that was
  // acknowledged on every member, and nothing else.
  void heal(Mask stay_down = 0);
  // Then the replicas must come to agree, every filter must be usable through both routers, and
  // dropping them must free all memory.
  void heal_and_empty();

  Timeline& timeline;
  Grid grid;
  Client client{grid};

 private:
  template <typename T, typename Start>
  T wait_for(T otherwise, Start start);
  void await_agreement();
  // What keeps the cluster from being at rest; empty if nothing does.
  std::string unrest();
  std::string unrest(Party node, const std::vector<cluster::Binding>& bindings);
  [[nodiscard]] std::vector<cluster::Binding> bindings() const;
};

}  // namespace bloomgrid::sim
