#include "node/service/reads.h"

#include <cstring>

#include "node/service/filter_view.h"

namespace bloomgrid::node {

using cluster::Verdict;

namespace {

constexpr std::uint64_t kBitsPerTurn = std::uint64_t{8} << 20;

struct Licence {
  RolesPtr roles;
  SlotSet slots;
};

Licence licence_to_answer(Core& core, const Scheduler& clock) {
  const auto replica = core.replica();
  return {replica->roles(), replica->answerable(clock.now())};
}

struct Measurement : std::enable_shared_from_this<Measurement> {
  Measurement(Core& node, Scheduler& loop, cluster::Measure asked,
              Callback<cluster::Measure::Reply> callback)
      : core(node), scheduler(loop), request(std::move(asked)), done(std::move(callback)) {}

  void resume() {
    const Licence licence = licence_to_answer(core, scheduler);
    if (!licence.roles || (request.slots & ~licence.slots).any()) {
      return done(Error(ErrorCode::kStale, "a node cannot answer for its slots at the moment"));
    }
    for (std::uint64_t bits_read = 0; filter < request.filters.size(); ++filter, partition = 0) {
      const auto held = core.holdings.find(request.filters[filter]);
      for (; held && partition < held->bits.plan().spec.partitions; ++partition) {
        if (bits_read >= kBitsPerTurn)
          return scheduler.post([it = shared_from_this()] { it->resume(); });
        if (!request.slots[licence.roles->map->slot_of(held->id, partition)]) continue;
        const FilterStats stats =
            FilterView(core, scheduler, *held).stats(partition, request.depth);
        sums[filter] += stats;
        bits_read += request.depth == StatsDepth::kBits ? stats.bits : 1024;
      }
    }
    done(std::move(sums));
  }

  Core& core;
  Scheduler& scheduler;
  const cluster::Measure request;
  const Callback<cluster::Measure::Reply> done;
  cluster::Measure::Reply sums = cluster::Measure::Reply(request.filters.size());
  std::size_t filter = 0;
  std::uint32_t partition = 0;
};

}  // namespace

cluster::Verdicts look_up(Core& core, const Scheduler& clock, const cluster::Lookup& request) {
  std::size_t keys = 0;
  for (const cluster::KeyRun& run : request.runs) keys += run.digests.size();
  // The pledges run at a moment after the lookup was made, so every add acknowledged before it is
  // in the bits already.
  const Licence licence = licence_to_answer(core, clock);
  cluster::Verdicts reply{.keys = std::vector(keys, Verdict::kNotNow)};
  if (!licence.roles) return reply;
  const cluster::SlotMap& map = *licence.roles->map;

  std::vector<Answer> answers;
  Verdict* next = reply.keys.data();
  for (const cluster::KeyRun& run : request.runs) {
    const std::span verdicts(std::exchange(next, next + run.digests.size()), run.digests.size());
    const auto held = core.find_for(run);
    if (!held) {
      std::ranges::fill(verdicts, Verdict::kUnknownFilter);
      continue;
    }
    answers.resize(run.digests.size());
    const FilterView view(core, clock, *held);
    if (run.extent) {
      reply.extent = view.read(run.extent->id);
      std::ranges::fill(answers, reply.extent ? Answer::kMaybe : Answer::kFailed);
    } else {
      view.look_up(run.digests, answers);
    }
    if (!answers.empty()) std::memcpy(verdicts.data(), answers.data(), answers.size());
    FilterView::Timing allowed = view.timing(run);
    allowed.slots &= licence.slots;
    if (allowed.slots.count() == map.slots.size()) continue;
    const SlotFinder slot_of(map, *held);
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      if (!allowed.slots[slot_of(run.digests[i])]) verdicts[i] = allowed.otherwise;
    }
  }
  // Under a newer map, a partition may have been freed and opened again, empty, meanwhile.
  reply.epoch = core.replica()->epoch();
  if (reply.epoch != map.epoch) std::ranges::fill(reply.keys, Verdict::kNotNow);
  return reply;
}

void measure(Core& core, Scheduler& scheduler, cluster::Measure request,
             Callback<cluster::Measure::Reply> done) {
  std::make_shared<Measurement>(core, scheduler, std::move(request), std::move(done))->resume();
}

}  // namespace bloomgrid::node
