// Filters with a window, among clocks that go wrong.

#include "tests/simulation/script.h"
#include "tests/simulation/window_user.h"

namespace bloomgrid::sim {
namespace {

using cluster::Fence;

constexpr auto kWindow = 20s;

bool all_are(const Answers& answers, Answer kind) {
  return !answers.keys.empty() &&
         std::ranges::count(answers.keys, kind) == std::ssize(answers.keys);
}

void watch(Script& s, WindowUser& user, Duration time) {
  for (Duration passed{}; passed < time; passed += 100ms) {
    s.timeline.run_for(100ms);
    user.probe();
  }
}

void node_restarts_with_clock_ahead(Script& s) {
  WindowUser user(s, kWindow);
  const Keys keys = s.client.fresh_keys(6);
  user.add(keys);
  s.grid.set_clock_error(1, 1h);
  s.restart(1);
  watch(s, user, 5s);
  s.require("calls fail", all_are(user.look_up(keys), Answer::kFailed) &&
                              all_are(user.add(keys), Answer::kFailed));
  s.require_found(kRouterA, s.store_keys(kRouterA));
  s.grid.set_clock_error(1, 0s);
  watch(s, user, 1s);
  s.require("they work once the clock is put right", all_are(user.look_up(keys), Answer::kMaybe));
}

// Keys that are added meanwhile must not look old once the clocks are right again.
void every_clock_steps_back_and_returns(Script& s) {
  WindowUser user(s, kWindow);
  user.add(s.client.fresh_keys(6));
  const auto step = [&](Duration error) {
    for (Party node = 0; node < s.grid.setup.nodes; ++node) s.grid.set_clock_error(node, error);
    watch(s, user, 1s);
  };
  step(-1h);
  const Keys keys = s.client.fresh_keys(6);
  user.add(keys);
  step(0s);
  watch(s, user, kWindow * 5 / 4);
  s.require("they expire on time", all_are(user.look_up(keys), Answer::kAbsent));
}

void lone_node_restarts_around_a_step_back(Script& s) {
  WindowUser user(s, kWindow);
  user.add(s.client.fresh_keys(6));
  s.grid.set_clock_error(0, -1h);
  s.restart(0);
  s.timeline.run_for(kWindow);
  s.require("it takes adds", all_are(user.add(s.client.fresh_keys(6)), Answer::kNew));
  s.grid.set_clock_error(0, 0s);
  watch(s, user, 1s);
  s.restart(0);
  watch(s, user, kWindow);
}

void slot_moves_with_its_generations(Script& s) {
  WindowUser user(s, kWindow);
  user.keep_busy();
  s.timeline.run_for(kWindow);
  s.want({2, 3});
  s.await_members({2, 3});
  s.timeline.run_for(kWindow / 2);
  user.stop();
  s.heal();
}

}  // namespace

std::vector<Schedule> window_schedules() {
  return {
      {"NodeRestartsWithItsClockAhead", Fence::kCompareClocks, {}, node_restarts_with_clock_ahead},
      {"EveryClockStepsBackAndReturns",
       Fence::kIgnoreClockSteps,
       {},
       every_clock_steps_back_and_returns},
      {"LoneNodeRestartsAroundAStepBack",
       Fence::kIgnoreClockSteps,
       {.nodes = 1, .replicas = 1},
       lone_node_restarts_around_a_step_back},
      {"SlotMovesWithItsGenerations",
       {},
       {.nodes = 4, .replicas = 2},
       slot_moves_with_its_generations},
  };
}

}  // namespace bloomgrid::sim
