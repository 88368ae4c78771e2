#include "node/service/windows.h"

namespace bloomgrid::node {
namespace {

using cluster::Fence;

constexpr auto kLagWorthStoring = std::chrono::milliseconds(20);

FilterPlan plan_of_generations(HeldFilter& filter) {
  const std::lock_guard lock(filter.writing);
  return cluster::decode_binding(filter.label).plan;
}

bool may_free(Core& core, const HeldFilter& generation, const Roles& roles, Instant now) {
  if (!core.holdings.find(generation.generation.of)) return true;
  const FilterSpec& spec = generation.bits.plan().spec;
  const Window window(spec);
  if (!window.has_expired(generation.generation.number, core.window_clock()->time(now)))
    return false;
  const std::optional<SlotSet> agreeing = agreeing_slots(core, window, now);
  // Not only where it has a role: a node that has been dropped must not go by its own clock either.
  for (std::uint32_t index = 0; agreeing && index < spec.partitions; ++index) {
    if (generation.bits.layers(index) > 0 && !(*agreeing)[roles.map->slot_of(generation.id, index)])
      return false;
  }
  return agreeing.has_value();
}

}  // namespace

// The lock waits out a closing, and an opening that may yet be undone for want of memory.
bool is_open(const HeldFilter& generation, std::uint32_t partition) {
  const std::shared_lock settled(generation.closing);
  return generation.bits.layers(partition) > 0;
}

std::shared_ptr<HeldFilter> open_generation(Holdings& holdings, HeldFilter& filter,
                                            std::uint64_t number,
                                            std::vector<std::uint32_t> partitions) {
  const Generation generation{filter.id, number};
  auto held = holdings.find(generation.id());
  std::erase_if(partitions, [&](std::uint32_t index) {
    return filter.bits.layers(index) == 0 || (held && is_open(*held, index));
  });
  if (partitions.empty()) return held;
  const FilterPlan plan = held ? held->bits.plan() : plan_of_generations(filter);
  holdings.open_partitions({.filter = generation.id(),
                            .plan = plan,
                            .partitions = std::move(partitions),
                            .generation = generation});
  return holdings.find(generation.id());
}

std::optional<SlotSet> agreeing_slots(Core& core, const Window& window, Instant now) {
  if (!core.rules.keeps(Fence::kCompareClocks)) return SlotSet().set();
  const RolesPtr roles = core.replica()->roles();
  return roles ? core.window_clock()->agreeing(*roles, window.allowed_skew(), now) : SlotSet();
}

// Any lead that it had is not carried over: the time of day may have been put right meanwhile.
void start_window_clock(Core& core, const Scheduler& clock, const cluster::StoredRoles& stored) {
  WallTime time = clock.wall_time() - stored.window_lag;
  for (const auto& held : core.holdings.generations(std::nullopt)) {
    time = std::max(time, Window(held->bits.plan().spec).start_of(held->generation.number));
  }
  core.window_clock()->set(time, clock.now());
}

void age_windows(Core& core, const Scheduler& clock, cluster::StoredRoles& stored) {
  const RolesPtr roles = core.replica()->roles();
  if (!roles) return;
  const auto generations = core.holdings.generations(std::nullopt);
  const Instant now = clock.now();
  const WallTime time_of_day = clock.wall_time();
  core.window_clock()->follow(time_of_day, now, !generations.empty());
  if (!core.rules.keeps(Fence::kIgnoreClockSteps)) core.window_clock()->set(time_of_day, now);
  const auto lag = std::max(time_of_day - core.window_clock()->time(now), WallTime::duration());
  if (std::chrono::abs(lag - stored.window_lag) > kLagWorthStoring) {
    stored.window_lag = lag;
    core.holdings.set_roles(encode(stored));
  }
  for (const auto& held : generations) {
    if (may_free(core, *held, *roles, now)) core.holdings.drop(held->id);
  }
}

}  // namespace bloomgrid::node
