#include "node/service/filter_view.h"

#include "node/service/windows.h"

namespace bloomgrid::node {
namespace {

void look_up_in(const HeldFilter& filter, std::span<const Digest> keys, std::span<Answer> answers) {
  const std::shared_lock open(filter.closing);
  filter.bits.lookup(keys, answers);
}

FilterStats stats_of(const HeldFilter& filter, std::uint32_t partition, StatsDepth depth) {
  const std::shared_lock open(filter.closing);
  return filter.bits.layers(partition) > 0 ? filter.bits.stats(partition, depth) : FilterStats();
}

std::vector<std::uint32_t> partitions_of(std::span<const Digest> keys, std::uint32_t partitions) {
  std::bitset<kMaxPartitions> seen;
  std::vector<std::uint32_t> found;
  for (const Digest key : keys) {
    const std::uint32_t partition = partition_of(key, partitions);
    if (!seen[partition]) found.push_back(partition);
    seen[partition] = true;
  }
  return found;
}

}  // namespace

FilterView::FilterView(Core& core, const Scheduler& clock, HeldFilter& filter)
    : core_(core), filter_(filter) {
  const FilterSpec& spec = filter.bits.plan().spec;
  if (spec.window_millis == 0) return;
  window_.emplace(spec);
  now_ = clock.now();
  time_ = core.window_clock()->time(now_);
}

FilterView::Timing FilterView::timing(const cluster::KeyRun& run) const {
  if (!window_) return {SlotSet().set()};
  const std::optional<SlotSet> agreeing = agreeing_slots(core_, *window_, now_);
  const bool from_future =
      run.extent &&
      run.extent->id.generation > window_->generation_at(time_ + window_->allowed_skew());
  return agreeing && !from_future ? Timing{*agreeing}
                                  : Timing{{}, cluster::Verdict::kClocksDisagree};
}

std::vector<std::shared_ptr<HeldFilter>> FilterView::live_generations() const {
  if (!window_) return {};
  auto generations = core_.holdings.generations(filter_.id);
  std::erase_if(generations,
                [&](const auto& it) { return window_->has_expired(it->generation.number, time_); });
  std::ranges::reverse(generations);
  return generations;
}

void FilterView::look_up(std::span<const Digest> keys, std::span<Answer> answers) const {
  look_up(keys, answers, 0);
}

void FilterView::look_up(std::span<const Digest> keys, std::span<Answer> answers,
                         std::uint64_t except) const {
  if (!window_) return look_up_in(filter_, keys, answers);
  std::ranges::fill(answers, Answer::kAbsent);
  std::vector<Digest> missing;
  std::vector<Answer> found;
  for (const auto& generation : live_generations()) {
    if (generation->generation.number == except) continue;
    missing.resize(keys.size() + 1);
    std::size_t count = 0;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      missing[count] = keys[i];
      count += answers[i] == Answer::kAbsent ? 1 : 0;
    }
    found.resize(count + 1);
    look_up_in(*generation, std::span(missing).first(count), std::span(found).first(count));
    // A generation opens a partition only for its first key.
    for (std::size_t next = 0; Answer & answer : answers) {
      const bool asked = answer == Answer::kAbsent;
      answer = asked && found[next] == Answer::kMaybe ? Answer::kMaybe : answer;
      next += asked ? 1 : 0;
    }
  }
  // Last, since the generations of a filter that has been dropped read as empty.
  found.resize(keys.size());
  look_up_in(filter_, keys, found);
  for (std::size_t i = 0; i < keys.size(); ++i)
    answers[i] = found[i] == Answer::kAbsent ? answers[i] : found[i];
}

ExtentPtr FilterView::read(ExtentId id) const {
  const auto generations = live_generations();
  HeldFilter* source = id.generation == 0 ? &filter_ : nullptr;
  ExtentId after{id.partition + 1};
  for (const auto& held : generations) {
    const std::uint64_t number = held->generation.number;
    if (number == id.generation) source = held.get();
    if (number > id.generation && is_open(*held, id.partition))
      after = {id.partition, 0, 0, number};
  }
  Extent extent{.id = id, .next = after};
  if (source != nullptr) {
    const std::lock_guard still(source->writing);
    extent = read_extent(source->bits, id);
    extent.next = std::min(extent.next, after);
  }
  // Last, since the generations of a filter that has been dropped read as blank.
  if (stats_of(filter_, id.partition, StatsDepth::kCounters).partitions == 0) return nullptr;
  return std::make_shared<const Extent>(std::move(extent));
}

FilterStats FilterView::stats(std::uint32_t partition, StatsDepth depth) const {
  FilterStats sum = stats_of(filter_, partition, depth);
  const std::uint32_t open = sum.partitions;
  for (const auto& generation : live_generations()) sum += stats_of(*generation, partition, depth);
  sum.partitions = open;
  return sum;
}

// Every key goes into the current generation, so that it lasts a window from its latest add.
void FilterView::decide(cluster::KeyRun& run) const {
  if (run.extent) run.generation = run.extent->id.generation;
  if (run.extent || !window_) return store(run, &Holdings::add);
  const std::lock_guard one_at_a_time(filter_.deciding);
  run.generation = window_->generation_at(time_);
  std::vector<Answer> elsewhere(run.digests.size());
  look_up(run.digests, elsewhere, run.generation);
  store(run, &Holdings::add);
  for (std::size_t i = 0; i < elsewhere.size(); ++i) {
    Mark& mark = run.marks[i];
    if (mark.is_stored() && elsewhere[i] == Answer::kMaybe)
      mark = Mark::stored(mark.layer(), false);
  }
}

void FilterView::repeat(cluster::KeyRun& run) const { store(run, &Holdings::apply); }

void FilterView::store(cluster::KeyRun& run, Store how) const {
  if (run.generation == 0) return store_in(filter_, run, how);
  const auto target = attempt([&] {
    return open_generation(core_.holdings, filter_, run.generation,
                           partitions_of(run.digests, filter_.bits.plan().spec.partitions));
  });
  if (target.ok() && *target) return store_in(**target, run, how);
  run.marks.assign(run.digests.size(), target.ok() ? Mark::not_held() : Mark::no_memory());
}

void FilterView::store_in(HeldFilter& target, cluster::KeyRun& run, Store how) const {
  if (run.digests.empty()) return;
  // The digest that stands for an extent is marked as a key would be.
  if (run.extent)
    return run.marks.assign(run.digests.size(), core_.holdings.merge(target, run.extent));
  AddKeys keys{target.id, std::move(run.digests), std::move(run.marks)};
  (core_.holdings.*how)(target, keys);
  run.digests = std::move(keys.digests);
  run.marks = std::move(keys.marks);
}

}  // namespace bloomgrid::node
