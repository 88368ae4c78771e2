#include "tests/simulation/random_run.h"

#include "tests/simulation/faults.h"
#include "tests/simulation/scenario.h"
#include "tests/simulation/window_user.h"
#include "tests/simulation/workload.h"

namespace bloomgrid::sim {
namespace {

Setup draw_setup(Timeline& chance) {
  Setup setup{.nodes = 3 + chance.below(3),
              .replicas = chance.any_of(std::array{1U, 2U, 2U, 2U, 3U, 3U, 3U}),
              .slots = 1U << chance.below(3),
              .replace_after = chance.percent(50) ? 4s : 600s,
              .fast_clocks = static_cast<Mask>(chance.random())};
  setup.spares = chance.below(setup.nodes - setup.replicas + 1);
  // Safety must not rest on this, and hasty suspicion leaves more to happen within one pledge.
  if (chance.percent(50)) setup.rules.suspicion = 750ms;
  if (chance.percent(50)) setup.rules.disk_patience = 1s;
  return setup;
}

}  // namespace

Outcome run_seed(std::uint64_t seed, std::optional<cluster::Fence> waived) {
  Timeline timeline(seed);
  Setup setup = draw_setup(timeline);
  setup.rules.waived = waived;
  // A window is as long as its nodes' clocks say.
  const bool with_window = timeline.percent(30);
  if (with_window) setup.fast_clocks = 0;
  Scenario scenario(timeline, setup);
  scenario.client.timeout = timeline.between(1s, 6s);
  std::optional<WindowUser> window_user;
  if (with_window) window_user.emplace(scenario, timeline.between(2s, 15s)).keep_busy();
  Workload workload(scenario.grid, scenario.client,
                    {timeline.any_of(std::array{0, 2, 6, 20}), 10 + timeline.below(30)});
  Faults faults(scenario.grid);

  const auto excused = [&] { return faults.beyond_promises(); };
  timeline.run_until(excused, timeline.between(5s, 20s));
  faults.stop();
  workload.stop();
  if (window_user) window_user->stop();
  if (!excused()) {
    timeline.note("the faults end");
    scenario.end_faults();
    timeline.run_until([&] { return !workload.changing_catalog(); }, scenario.client.timeout);
    // Perhaps while the replicas are being reconciled.
    if (timeline.percent(30)) {
      timeline.run_for(timeline.between(0s, 12s));
      faults.move_slot();
    }
    scenario.heal_and_empty();
  }
  return {excused() ? "" : timeline.violation(), timeline.hash(), excused()};
}

}  // namespace bloomgrid::sim
