#pragma once

#include "tests/simulation/client.h"

namespace bloomgrid::sim {

// A few clients, each making one random call after another until stop().
class Workload {
 public:
  struct Mix {
    int catalog_percent =
        0;  // creates, clears, drops, copies and renamings, which bring in a second name
    int stale_percent = 0;  // adds sent straight to every node, under any id that the name has had
  };
  // Of calls through routers.
  struct Tally {
    int calls = 0;
    int failures = 0;
    Duration longest{};
  };

  Workload(Grid& grid, Client& client, const Mix& mix);
  void stop() { stopped_ = true; }
  // Stays true if a router has crashed in mid-call.
  [[nodiscard]] bool changing_catalog() const { return changes_under_way_ > 0; }

  Tally adds;
  Tally lookups;

 private:
  void take_turn();
  void call(const Scheduler::Task& done);
  void add_at_every_node(const std::string& name);
  void change_catalog(Party router, const std::string& name, const Scheduler::Task& done);
  Keys keys_to_add();
  Client::Done counted(Tally& tally, const Scheduler::Task& done);

  Grid& grid_;
  Timeline& timeline_;
  Client& client_;
  const Mix mix_;
  bool stopped_ = false;
  int changes_under_way_ = 0;
  Keys recent_;
  std::uint64_t last_create_ = 0;
};

}  // namespace bloomgrid::sim
