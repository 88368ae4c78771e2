#include "router/core/dispatcher.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include "common/base/units.h"

namespace bloomgrid::router {

using cluster::Verdict;
using std::chrono::milliseconds;

namespace {

constexpr std::size_t kMostKeysInFlight = 8 * limits::kKeysPerCall;
// Batches join a call until it has this many. A node then syncs one while it works on the next.
constexpr std::size_t kKeysForOneCall = 16'000;
// After this, a lookup is asked of another replica. It doubles each time, in case all are slow.
constexpr auto kLookupPatience = milliseconds(600);
// A primary that leaves a slot by plan still answers the adds that it has been sent. One that has
// died is given up after this, which is over before its successor may acknowledge anything.
constexpr auto kAddPatience = milliseconds(1000);
constexpr auto kAddWatchInterval = milliseconds(50);

Error timed_out(const Job& job) {
  return {ErrorCode::kUnavailable,
          fmt::format("timed out on {}: {}", cluster::describe_filter(job.batch.name),
                      job.obstacle ? job.obstacle->what() : "no replica in sync has answered")};
}

// Why the batch cannot go to this filter, if it cannot.
std::optional<Error> misfit(const Batch& batch, const cluster::Binding& binding) {
  if (batch.extent && batch.only != binding.id) return cluster::replaced_meanwhile(batch.name);
  const bool loads = batch.extent && batch.operation == Operation::kAdd;
  if (loads != binding.loading.has_value()) {
    return Error(ErrorCode::kUnavailable,
                 fmt::format("{} is {} being loaded", cluster::describe_filter(batch.name),
                             loads ? "no longer" : "still"));
  }
  if (binding.hashing == batch.hashing) return std::nullopt;
  return Error(ErrorCode::kStale, "the filter has been replaced by one that hashes otherwise");
}

}  // namespace

void Dispatcher::submit(Batch batch, Job::Done done) {
  const std::size_t keys = batch.digests.size();
  const auto job = std::make_shared<Job>(std::move(batch), std::move(done),
                                         rules_.keeps(cluster::Fence::kDoubtAfterResend));
  job->submitted = scheduler_.now();
  keys_in_flight_ += keys;
  std::optional<Error> refusal;
  if (keys > limits::kKeysPerCall) {
    refusal = Error(ErrorCode::kInvalid,
                    "a call may have at most " + format_count(limits::kKeysPerCall) + " keys");
  } else if (keys_in_flight_ > kMostKeysInFlight) {
    refusal = Error(ErrorCode::kOverloaded, "the router has too many keys waiting for nodes");
  }
  if (refusal || keys == 0) return scheduler_.post([=, this] { finish(*job, refusal); });
  bind(job);
}

void Dispatcher::bind(const JobPtr& job) {
  job->binding = names_.cached(job->batch.name);
  if (job->binding) return enqueue(job);
  names_.find(job->batch.name, job->batch.create_if_missing, job->batch.deadline,
              [this, job](const Result<BindingPtr>& found) {
                if (!found.ok()) return finish(*job, found.error());
                job->binding = *found;
                enqueue(job);
              });
}

void Dispatcher::enqueue(const JobPtr& job) {
  if (queue_.empty()) scheduler_.post([this] { flush(); });
  queue_.push_back(job);
}

void Dispatcher::flush() {
  const std::vector<JobPtr> jobs = std::exchange(queue_, {});
  const MapPtr map = directory_.map();
  if (map) routes_.update(map, scheduler_.now());
  ++turn_;
  for (const JobPtr& job : jobs) {
    if (job->finished()) continue;
    if (misfit(job->batch, *job->binding)) {
      refuse_misfit(job);
    } else if (map) {
      split(job);
    } else {
      scheduler_.after(kAddWatchInterval, [=, this] { enqueue(job); });
    }
  }
  for (const auto& [target, call] : std::exchange(outgoing_, {})) send(call);
  // A node in this process has answered its lookups by now, and they need no timer.
  for (const JobPtr& job : jobs) arm_deadline(job);
}

// Either the caller's view of the filter is stale, or the directory's is.
void Dispatcher::refuse_misfit(const JobPtr& job) {
  names_.find_fresh(job->batch.name, job->batch.deadline,
                    [=, this](const Result<BindingPtr>& found) {
                      if (!found.ok()) return finish(*job, found.error());
                      if (const auto refusal = misfit(job->batch, **found))
                        return finish(*job, refusal);
                      job->binding = *found;
                      enqueue(job);
                    });
}

void Dispatcher::split(const JobPtr& job) {
  job->turn = job->attempts == 0 ? turn_ : job->turn + 1;
  const Routes::Table& table =
      job->batch.operation == Operation::kAdd ? routes_.for_adds() : routes_.for_reads(job->turn);
  const cluster::SlotMap& map = *routes_.map();
  const FilterId filter = job->binding->id;
  const std::uint32_t partitions = job->binding->plan.spec.partitions;
  const std::vector<Digest>& digests = job->batch.digests;
  const auto node_of = [&](std::uint32_t place) {
    return table.node_of_slot[map.slot_of(filter, partition_of(digests[place], partitions))];
  };

  std::optional<std::vector<std::uint32_t>> some = job->take_unsent();
  const std::size_t count = some ? some->size() : digests.size();
  if (table.single_node || partitions == 1 || count == 1) {
    const std::uint16_t node = node_of(some ? some->front() : 0);
    return append(job, node, std::move(some).value_or(std::vector<std::uint32_t>()));
  }
  std::vector<std::vector<std::uint32_t>> places(map.nodes.size());
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint32_t place = some ? (*some)[i] : i;
    std::vector<std::uint32_t>& list = places[node_of(place)];
    if (list.empty()) list.reserve(count / places.size() * 5 / 4 + 4);
    list.push_back(place);
  }
  for (std::size_t node = 0; node < places.size(); ++node) {
    if (places[node].empty()) continue;
    append(job, static_cast<std::uint16_t>(node), std::move(places[node]));
  }
}

void Dispatcher::append(const JobPtr& job, std::uint16_t node, std::vector<std::uint32_t> places) {
  const cluster::Binding& binding = *job->binding;
  CallPtr alone;
  CallPtr& call = job->batch.extent ? alone : outgoing_[{job->batch.operation, node}];
  ++job->calls_waiting;
  if (call && call->keys >= kKeysForOneCall) send(std::exchange(call, nullptr));
  if (!call) call = std::make_shared<Call>(Call{job->batch.operation, routes_.map(), node});
  const auto [known, added] = call->run_of.try_emplace(binding.id, call->runs.size());
  // A filter's old and new names may meet in one turn, and only the old is to be refused.
  if (added || call->runs[known->second].version != binding.version) {
    known->second = call->runs.size();
    call->runs.push_back(
        {.filter = binding.id, .version = binding.version, .extent = job->batch.extent});
  }
  std::vector<Digest>& run = call->runs[known->second].digests;
  const std::vector<Digest>& digests = job->batch.digests;
  const std::size_t offset = run.size();
  if (places.empty()) {
    run.insert(run.end(), digests.begin(), digests.end());
  } else {
    run.resize(offset + places.size());
    for (std::size_t i = 0; i < places.size(); ++i) run[offset + i] = digests[places[i]];
  }
  call->keys += run.size() - offset;
  call->pieces.push_back({job, std::move(places), known->second, offset});
  if (alone) send(alone);
}

void Dispatcher::send(const CallPtr& call) {
  std::vector<std::size_t> run_starts{0};
  for (const auto& run : call->runs) run_starts.push_back(run_starts.back() + run.digests.size());
  unsigned timeouts = 0;
  for (Piece& piece : call->pieces) {
    piece.offset += run_starts[piece.run];
    timeouts = std::max(timeouts, piece.job->timeouts);
  }

  const cluster::Registration& node = call->map->nodes[call->node];
  const auto replied = [this, call](const Result<cluster::Verdicts>& reply) {
    conclude(*call, reply);
  };
  if (call->operation == Operation::kAdd) {
    links_.call(node, cluster::Add{std::move(call->runs)}, replied);
    if (!call->over && call->map->replicas > 1) watch_add(call, kAddPatience);
    return;
  }
  links_.call(node, cluster::Lookup{std::move(call->runs)}, replied);
  if (call->over || call->map->replicas == 1) return;
  call->timer = scheduler_.after(kLookupPatience * (1 << std::min(timeouts, 5U)), [this, call] {
    for (const Piece& piece : call->pieces) ++piece.job->timeouts;
    conclude(*call, Error(ErrorCode::kUnavailable,
                          call->map->nodes[call->node].address + " does not answer"));
  });
}

// An add is not sent again on a mere timeout, which would leave its keys unsure, but only once its
// primary has been dropped.
void Dispatcher::watch_add(const CallPtr& call, Duration delay) {
  call->timer = scheduler_.after(delay, [this, call] {
    const cluster::NodeEntry& node = call->map->nodes[call->node];
    const MapPtr now = directory_.map();
    const auto led = [&](const cluster::Slot& slot) { return slot.primary() == node.id; };
    if (now != call->map &&
        (call->map->slots_where(led) & ~now->slots_with_member(node.id)).any()) {
      return conclude(*call, Error(ErrorCode::kUnavailable, node.address + " has been dropped"));
    }
    watch_add(call, kAddWatchInterval);
  });
}

void Dispatcher::conclude(Call& call, const Result<cluster::Verdicts>& reply) {
  if (std::exchange(call.over, true)) return;
  scheduler_.cancel(call.timer);
  const cluster::NodeEntry& node = call.map->nodes[call.node];
  const bool answered = reply.ok() && reply->keys.size() == call.keys;
  std::vector<Verdict> assumed;
  if (answered) {
    learn_map(node, reply->epoch);
  } else {
    const bool may_have_acted = reply.ok() || reply.is(ErrorCode::kUnavailable);
    const bool in_doubt = may_have_acted && call.operation == Operation::kAdd;
    assumed.assign(call.keys, in_doubt ? Verdict::kInDoubt : Verdict::kNotNow);
    if (may_have_acted || reply.is(ErrorCode::kUnreachable))
      routes_.avoid(node.id, scheduler_.now());
  }

  // A node that is behind may be about to learn that it has replicas enough.
  if (answered && reply->epoch < directory_.map()->epoch) {
    assumed = reply->keys;
    std::ranges::replace(assumed, Verdict::kTooFewReplicas, Verdict::kNotNow);
  }

  const std::span<const Verdict> verdicts = assumed.empty() && answered ? reply->keys : assumed;
  for (const Piece& piece : call.pieces) {
    Job& job = *piece.job;
    if (job.finished()) continue;
    const std::size_t size = piece.places.empty() ? job.batch.digests.size() : piece.places.size();
    if (answered && reply->extent && job.batch.extent && verdicts.front() == Verdict::kMaybe) {
      *job.batch.extent = *reply->extent;
    }
    const bool refused_before = job.binding_refused;
    job.record(verdicts.subspan(piece.offset, size), piece.places);
    // Under another map, the node may simply not be one of the filter's holders.
    if (answered && reply->epoch != call.map->epoch) job.binding_refused = refused_before;
    if (!reply.ok()) job.obstacle = reply.error();
    if (--job.calls_waiting == 0) review(piece.job);
  }
}

void Dispatcher::learn_map(const cluster::Registration& node, Epoch epoch) {
  if (epoch <= routes_.map()->epoch || learning_map_ || epoch <= directory_.map()->epoch) return;
  learning_map_ = true;
  links_.call(node, cluster::GetMap{},
              scheduler_.within<MapPtr>(kLookupPatience, [this](const Result<MapPtr>& map) {
                learning_map_ = false;
                if (map.ok()) directory_.offer(*map);
              }));
}

void Dispatcher::review(const JobPtr& job) {
  if (!job->has_unsent()) return finish(*job, std::nullopt);
  // Only another replica can get round a failing disk.
  const bool hopeless =
      job->obstacle && !is_passing(job->obstacle->code()) &&
      (routes_.map()->replicas == 1 || job->obstacle->code() != ErrorCode::kStorage);
  if (hopeless) return finish(*job, job->obstacle);

  const bool rebind = std::exchange(job->binding_refused, false);
  if (rebind) names_.doubt(*job->binding);
  const unsigned attempts = job->attempts++;
  const Duration pause = attempts == 0 ? Duration::zero() : scheduler_.backoff(attempts - 1);
  scheduler_.after(pause, [=, this] {
    if (!job->finished()) rebind ? bind(job) : enqueue(job);
  });
}

void Dispatcher::arm_deadline(const JobPtr& job) {
  if (job->finished() || job->deadline_timer) return;
  job->deadline_timer = scheduler_.after(job->batch.deadline - scheduler_.now(),
                                         [this, job] { finish(*job, timed_out(*job)); });
}

void Dispatcher::finish(Job& job, const std::optional<Error>& error) {
  if (job.finished()) return;
  if (job.deadline_timer) scheduler_.cancel(*job.deadline_timer);
  keys_in_flight_ -= job.batch.digests.size();
  const Answers& answers = job.conclude(error);
  if (meter_ && !job.batch.extent)
    meter_->record(job.batch.operation, answers, scheduler_.now() - job.submitted);
  job.deliver();
}

}  // namespace bloomgrid::router
