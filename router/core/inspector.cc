#include "router/core/inspector.h"

#include "common/base/gather.h"

namespace bloomgrid::router {
namespace {

// After this, a slot's next member is asked. It doubles each time, in case all are slow.
constexpr auto kPatience = std::chrono::seconds(2);

Error timed_out(const Error& last) {
  return {ErrorCode::kUnavailable, std::string("timed out: ") + last.what()};
}

}  // namespace

void Inspector::describe(const std::string& name, StatsDepth depth, Instant deadline,
                         Callback<FilterInfo> done, unsigned attempt) {
  const auto measure_one = [=, this](const BindingPtr& binding) {
    measure(
        {binding}, depth, deadline, 0, or_fail<Infos>(done, [=, this](const Infos& infos) {
          if (infos.front()) return done(*infos.front());
          if (scheduler_.now() >= deadline) {
            return done(timed_out({ErrorCode::kStale, "its nodes do not hold the whole filter"}));
          }
          names_.doubt(*binding);
          scheduler_.after(scheduler_.backoff(attempt),
                           [=, this] { describe(name, depth, deadline, done, attempt + 1); });
        }));
  };
  names_.find(name, nullptr, deadline, or_fail<BindingPtr>(done, measure_one));
}

void Inspector::list(Instant deadline, Callback<std::vector<FilterInfo>> done) {
  listings_.pass(std::move(done), [=, this](auto listed) {
    if (scheduler_.now() < deadline) return list_now(deadline, std::move(listed));
    listed(timed_out({ErrorCode::kOverloaded, "other listings were ahead of it"}));
  });
}

void Inspector::list_now(Instant deadline, Callback<std::vector<FilterInfo>> done) {
  // Those that have changed meanwhile are asked after one by one.
  const auto complete = [=, this](const std::vector<BindingPtr>& bindings, Infos measured) {
    const auto infos = std::make_shared<Infos>(std::move(measured));
    Gather stragglers;
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      if ((*infos)[i] && !bindings[i]->pending) continue;
      describe(bindings[i]->name, StatsDepth::kCounters, deadline,
               [infos, i, arrive = stragglers.branch<Ok>()](const Result<FilterInfo>& info) {
                 (*infos)[i] = info.ok() ? std::optional(*info) : std::nullopt;
                 arrive(info.ok() || info.is(ErrorCode::kNotFound) ? Status(Ok{}) : info.error());
               });
    }
    stragglers.finish(or_fail<Ok>(done, [infos, done](Ok) {
      std::vector<FilterInfo> found;
      for (auto& info : *infos) {
        if (info) found.push_back(std::move(*info));
      }
      done(std::move(found));
    }));
  };
  names_.list_bindings(or_fail<std::vector<BindingPtr>>(done, [=, this](const auto& bindings) {
    measure(bindings, StatsDepth::kCounters, deadline, 0,
            or_fail<Infos>(done, [=](Infos infos) { complete(bindings, std::move(infos)); }));
  }));
}

void Inspector::measure(const std::vector<BindingPtr>& bindings, StatsDepth depth, Instant deadline,
                        unsigned attempt, Callback<Infos> done) {
  const MapPtr map = directory_.map();
  if (!map) return done(cluster::not_initialised());
  cluster::Measure request{.depth = depth};
  cluster::SlotSet slots;
  for (const BindingPtr& binding : bindings) {
    request.filters.push_back(binding->id);
    slots |= map->slots_of(binding->id, binding->plan.spec.partitions);
  }
  std::map<NodeId, cluster::SlotSet> shares;
  for (std::size_t index = 0; index < map->slots.size(); ++index) {
    const std::vector<NodeId>& members = map->slots[index].members;
    if (slots[index]) shares[members[attempt % members.size()]].set(index);
  }

  const auto sums = std::make_shared<std::vector<FilterStats>>(bindings.size());
  const auto add_up = [sums](const cluster::Measure::Reply& part) {
    for (std::size_t i = 0; i < std::min(part.size(), sums->size()); ++i) (*sums)[i] += part[i];
  };
  const Duration patience =
      std::min<Duration>(deadline - scheduler_.now(), kPatience * (1 << std::min(attempt, 8U)));
  Gather calls;
  for (const auto& [node, share] : shares) {
    request.slots = share;
    links_.call(*map->find(node), request,
                scheduler_.within(patience, calls.branch<cluster::Measure::Reply>(add_up)));
  }
  calls.finish([=, this](const Status& status) {
    if (!status.ok()) {
      const Duration pause = scheduler_.backoff(attempt);
      if (scheduler_.now() + pause >= deadline) return done(timed_out(status.error()));
      scheduler_.after(pause, [=, this] { measure(bindings, depth, deadline, attempt + 1, done); });
      return;
    }
    Infos infos(bindings.size());
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      if ((*sums)[i].partitions != bindings[i]->plan.spec.partitions) continue;
      infos[i] = summarise(bindings[i]->plan, (*sums)[i], depth);
      infos[i]->hashing = bindings[i]->hashing;
      infos[i]->name = bindings[i]->name;
      infos[i]->lost_partitions = bindings[i]->lost_partitions;
      if (const auto left = bindings[i]->time_left(scheduler_.wall_time()))
        infos[i]->expires_in_millis = left->count();
    }
    done(std::move(infos));
  });
}

}  // namespace bloomgrid::router
