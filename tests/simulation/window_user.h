#pragma once

#include "tests/simulation/scenario.h"

namespace bloomgrid::sim {

// Makes a filter with a window, and holds it to its promises by true time.
class WindowUser {
 public:
  WindowUser(Scenario& scenario, Duration window, FilterSpec spec = kSmallFilter);

  // These wait for the call to end.
  Answers add(const Keys& keys);
  Answers look_up(const Keys& keys);
  // Adds a few keys, new and old, several times a second, and probes, until stop().
  void keep_busy();
  void stop() { stopped_ = true; }

  // Asks every node that is up for every key whose window has not passed.
  void probe();

 private:
  void submit(router::Operation operation, const Keys& keys, const Client::Done& done);
  void begin_add(const Keys& keys, const Client::Done& done);
  Answers wait_for(const std::function<void(Client::Done)>& start);

  Scenario& scenario_;
  const Duration window_;
  FilterId id_{};
  std::map<Digest, Duration> added_at_;  // when the latest acknowledged add began
  std::map<Digest, Duration> won_at_;
  Keys recent_;
  bool stopped_ = false;
};

}  // namespace bloomgrid::sim
