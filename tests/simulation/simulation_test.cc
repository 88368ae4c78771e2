#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/simulation/random_run.h"
#include "tests/simulation/script.h"
#include "tests/simulation/window_user.h"
#include "tests/simulation/workload.h"

namespace bloomgrid::sim {
namespace {

std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

TEST(Simulation, RandomFaultsBreakNoPromiseAndTheClusterHeals) {
  const std::uint64_t first = setting("BLOOMGRID_FIRST_SEED", 1);
  const std::uint64_t count = setting("BLOOMGRID_SEEDS", 300);
  std::uint64_t cut_short = 0;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    const Outcome outcome = run_seed(seed);
    EXPECT_EQ(outcome.violation, "") << "replay with BLOOMGRID_TRACE=1 BLOOMGRID_SEEDS=1 "
                                     << "BLOOMGRID_FIRST_SEED=" << seed;
    cut_short += outcome.cut_short ? 1 : 0;
  }
  fmt::print("{} seeds, of which {} were cut short by faults beyond the promises\n", count,
             cut_short);
  EXPECT_LE(cut_short, 2 + count / 20);
}

TEST(Simulation, SeedReplaysExactly) {
  std::set<std::uint64_t> hashes;
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    const std::uint64_t hash = run_seed(seed).trace_hash;
    EXPECT_EQ(run_seed(seed).trace_hash, hash) << "seed " << seed;
    EXPECT_TRUE(hashes.insert(hash).second);
  }
}

TEST(Simulation, RandomFaultsFindAMissingFence) {
  std::uint64_t seed = 1;
  while (!run_seed(seed, cluster::Fence::kWaitAfterRemoval).violation.starts_with("promise 1")) {
    ASSERT_LT(++seed, 200U);
  }
}

std::vector<Schedule> all_schedules() {
  std::vector<Schedule> all;
  for (const auto& some : {failover_schedules(), copy_schedules(), catalog_schedules(),
                           stray_schedules(), window_schedules()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

std::string violation_in(const Schedule& schedule, std::uint64_t seed,
                         std::optional<cluster::Fence> waived) {
  Timeline timeline(seed);
  Setup setup = schedule.setup;
  setup.rules.waived = waived;
  Script script(timeline, setup);
  schedule.play(script);
  script.heal_and_empty();
  return timeline.violation();
}

class Schedules : public testing::TestWithParam<std::size_t> {};

TEST_P(Schedules, KeepsThePromisesButNotWithoutItsFence) {
  const Schedule schedule = all_schedules()[GetParam()];
  for (std::uint64_t seed = 1; seed <= setting("BLOOMGRID_SEEDS", 5); ++seed) {
    EXPECT_EQ(violation_in(schedule, seed, std::nullopt), "") << "seed " << seed;
    if (!schedule.needs) continue;
    const std::string violation = violation_in(schedule, seed, schedule.needs);
    EXPECT_TRUE(violation.starts_with("promise")) << "seed " << seed << ": " << violation;
  }
}

INSTANTIATE_TEST_SUITE_P(Simulation, Schedules,
                         testing::Range<std::size_t>(0, all_schedules().size()),
                         [](const auto& it) { return all_schedules()[it.param].name; });

TEST(Simulation, EveryFenceHasAScheduleThatNeedsIt) {
  for (int fence = 0; fence <= static_cast<int>(cluster::Fence::kDoubtAfterResend); ++fence) {
    EXPECT_GT(std::ranges::count(all_schedules(), cluster::Fence{fence}, &Schedule::needs), 0)
        << "fence " << fence;
  }
}

// Steady traffic, but for every tenth window, which has all its keys at once.
TEST(Simulation, FiftyWindowsKeepTheirKeysTheirRateAndTheirMemory) {
  constexpr auto kWindow = 10s;
  constexpr int kKeys = 5000;
  constexpr int kSteps = 20;
  constexpr double kRate = 0.02;
  Timeline timeline(1);
  Script script(timeline, {.slots = 2});
  WindowUser user(script, kWindow, {.capacity = kKeys, .error_rate = kRate, .partitions = 2});
  const auto share_found = [&](const Keys& keys) {
    return static_cast<double>(std::ranges::count(user.look_up(keys).keys, Answer::kMaybe)) /
           static_cast<double>(keys.size());
  };
  std::deque<Keys> batches;
  std::vector<std::uint64_t> peak_memory(50);
  double worst_rate = 0;
  for (int step = 0; step < 50 * kSteps; ++step) {
    const Duration began = timeline.now();
    const bool bursts = step / kSteps % 10 == 5;
    batches.push_back(
        script.client.fresh_keys(bursts ? (step % kSteps == 0 ? kKeys : 1) : kKeys / kSteps));
    ASSERT_FALSE(user.add(batches.back()).error);
    timeline.run_for(began + Duration(kWindow) / kSteps - timeline.now());
    user.probe();
    if (batches.size() == kSteps * 5 / 4) {
      EXPECT_TRUE(batches.front().size() == 1 || share_found(batches.front()) < 3 * kRate) << step;
      batches.pop_front();
    }
    if (step % 5 == 0)
      worst_rate = std::max(worst_rate, share_found(script.client.fresh_keys(20'000)));
    std::uint64_t& peak = peak_memory[step / kSteps];
    peak = std::max(peak, script.grid.core(1).holdings.arena().used_bytes());
  }
  fmt::print("worst rate {:.2f}%; bytes in windows 3, 6, 43 and 46: {}, {}, {}, {}\n",
             worst_rate * 100, peak_memory[3], peak_memory[6], peak_memory[43], peak_memory[46]);
  EXPECT_EQ(timeline.violation(), "");
  EXPECT_LE(worst_rate, kRate);
  EXPECT_LE(std::ranges::max(std::span(peak_memory).last(10)),
            std::ranges::max(std::span(peak_memory).first(10)) * 11 / 10);
  EXPECT_LE(peak_memory[49], peak_memory[3] * 11 / 10);
  timeline.run_for(kWindow * 5 / 4 + 1s);
  EXPECT_TRUE(script.grid.core(1).holdings.generations(std::nullopt).empty());
}

struct Service {
  Workload::Tally adds;
  Workload::Tally lookups;
  bool map_changed = false;
};

// What clients see of three replicas while `trouble` lasts.
Service serve_through(std::uint64_t seed, const std::function<void(Script&)>& trouble) {
  Timeline timeline(seed);
  Script script(timeline, {.nodes = 3 + timeline.below(3),
                           .slots = 4,
                           .fast_clocks = static_cast<Mask>(timeline.random())});
  Workload workload(script.grid, script.client, {});
  timeline.run_for(timeline.between(1s, 2s));
  const std::vector<cluster::Slot> before = script.grid.map().slots;
  trouble(script);
  workload.stop();
  script.heal_and_empty();
  EXPECT_EQ(timeline.violation(), "") << "seed " << seed;
  EXPECT_GT(std::min(workload.adds.calls, workload.lookups.calls), 0);
  EXPECT_EQ(workload.adds.failures + workload.lookups.failures, 0) << "seed " << seed;
  return {workload.adds, workload.lookups, script.grid.map().slots != before};
}

TEST(Simulation, WithNoFaultsNoCallFailsAndNoNodeIsDropped) {
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EXPECT_FALSE(serve_through(seed, [](Script& s) { s.timeline.run_for(30s); }).map_changed);
  }
}

TEST(Simulation, WithTheStoreAwayForAMinuteNoCallFailsAndNoNodeIsDropped) {
  const auto outage = [](Script& s) {
    s.isolate(only(kStore));
    s.timeline.run_for(60s);
    s.grid.network.lift_all();
    s.timeline.run_for(10s);
  };
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    EXPECT_FALSE(serve_through(seed, outage).map_changed);
  }
}

// The times are simulated, and so the same on every machine.
TEST(Simulation, WithOneNodeLostCallsOnlyPause) {
  const std::map<std::string, void (*)(Grid&, Party)> losses = {
      {"killed", [](Grid& grid, Party node) { grid.crash(node); }},
      {"without power", [](Grid& grid, Party node) { grid.crash(node, true); }},
      {"paused", [](Grid& grid, Party node) { grid.pause(node); }}};
  for (const auto& loss : losses) {
    Duration adds{};
    Duration lookups{};
    for (std::uint64_t seed = 1; seed <= 20; ++seed) {
      const Service service = serve_through(seed, [&](Script& s) {
        loss.second(s.grid, s.timeline.below(s.grid.setup.nodes));
        s.timeline.run_for(8s);
        s.heal();
      });
      adds = std::max(adds, service.adds.longest);
      lookups = std::max(lookups, service.lookups.longest);
    }
    fmt::print("a node {}: the longest add took {} ms, the longest lookup {} ms\n", loss.first,
               adds / 1ms, lookups / 1ms);
    EXPECT_LT(adds, 5s);
    EXPECT_LT(lookups, 2s);
  }
}

TEST(Simulation, WithTwoOfThreeNodesDownAddsAreRefusedAndLookupsAreRight) {
  Timeline timeline(1);
  Script script(timeline, {});
  const Keys keys = script.store_keys(kRouterA);
  script.grid.crash(0);
  script.grid.crash(1);
  script.require_found(kRouterB, keys);
  script.await_members({2});
  const Answers refused = script.add(kRouterA, script.client.fresh_keys(1));
  EXPECT_STREQ(refused.error.value_or(Error({}, "")).what(),
               "the filter \"f\" takes no adds while fewer than 2 of its replicas are in sync");
  script.require_found(kRouterB, keys);
  script.heal_and_empty();
  EXPECT_EQ(timeline.violation(), "");
}

TEST(Simulation, AFailedCopyDoesNotShowItsHiddenName) {
  Timeline timeline(1);
  Script script(timeline, {});
  script.store_keys(kRouterA);
  script.hold_requests(kinds<cluster::Replicate>(), kAll, kAll);
  std::string cause;
  script.client.copy(kRouterA, kName, "g",
                     [&](const Status& copied) { cause = copied.error().what(); });
  script.await("the copy ends", [&] { return !cause.empty(); });
  EXPECT_TRUE(cause.starts_with("timed out on the new filter: ")) << cause;
}

}  // namespace

}  // namespace bloomgrid::sim
