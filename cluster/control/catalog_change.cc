#include "cluster/control/catalog_change.h"

#include <fmt/core.h>

#include <set>

#include "cluster/control/records.h"
#include "common/base/gather.h"

namespace bloomgrid::cluster {
namespace {

// A hung node is dropped from the map by then, and the order is given again without it.
constexpr auto kOrderPatience = std::chrono::seconds(3);
// The nodes that are asked whether the store is up to date, and how long a silent one is awaited.
constexpr std::size_t kWitnesses = 5;
constexpr auto kWitnessPatience = std::chrono::milliseconds(250);

std::set<NodeId> holders_of(const Binding& binding, const SlotMap& map) {
  std::set<NodeId> holders;
  for (const auto& [filter, partitions] : binding.dropping().retiring) {
    for (std::uint32_t partition = 0; partition < partitions; ++partition) {
      for (const NodeId node : map.slots[map.slot_of(filter, partition)].holders())
        holders.insert(node);
    }
  }
  return holders;
}

}  // namespace

// Goes on with `next` after a success, and starts again after a passing failure.
template <typename T, typename Next>
Callback<T> Catalog::Change::then(Next next) {
  return [self = shared_from_this(), next](Result<T> result) {
    if (!self->done_) return;
    result.ok() ? next(std::move(*result)) : self->retry(result.error());
  };
}

void Catalog::Change::run(Instant deadline, Callback<BindingPtr> done) {
  deadline_ = deadline;
  done_ = std::move(done);
  timer_ = catalog_.scheduler_.after(deadline - catalog_.scheduler_.now(),
                                     [self = shared_from_this()] { self->finish(self->late_); });
  read();
}

void Catalog::Change::read() {
  read_binding(catalog_.store_, name_, then<BindingPtr>([this](auto found) { advance(found); }));
}

void Catalog::Change::advance(const BindingPtr& binding) {
  const bool pending = binding && binding->pending;
  if (!pending && refusal_) return finish(*refusal_);
  const bool over = !pending && !intent_.applies(binding);
  const bool surely_live = binding && !binding->expired_by(catalog_.scheduler_.wall_time());
  if (!view_.map && !(over && surely_live)) return read_map();
  if (pending && binding->renamed_to) {
    return catalog_.resolve(*binding->renamed_to, deadline_,
                            then<BindingPtr>([=, this](const BindingPtr&) { settle(binding); }));
  }
  // A filter is renamed everywhere before the one that it replaces is dropped anywhere, so that the
  // nodes' labels always say which has the name.
  if (pending) return order(binding, binding->version > 0 && !binding->retiring.empty());
  if (binding && binding->expired_by(view_.earliest)) return write(binding, binding->dropping());
  if (over) return finish(binding);
  const Binding next = intent_.next(binding, view_);
  own_id_ = next.id;
  write(binding, next, true);
}

// A store that was wiped or restored lacks filters that exist, so it must show a map as new as the
// nodes' before a name is called missing or is bound. The binding is read after that map, as a
// recovery writes them in the other order.
void Catalog::Change::read_map(Epoch least) {
  const auto check = [this, least, seen = catalog_.map_](const Members::StoredMap& stored) {
    const MapPtr map = stored.map;
    if (!map || map->epoch < least ||
        (seen && seen->cluster == map->cluster && map->epoch < seen->epoch)) {
      return finish(not_initialised());
    }
    catalog_.map_ = map;
    if (least == Epoch{}) return ask_witnesses(map);
    view_.map = map;
    read();
  };
  catalog_.members_.read_map(then<Members::StoredMap>(check));
}

void Catalog::Change::ask_witnesses(const MapPtr& map) {
  std::set<NodeId> witnesses;
  for (const Slot& slot : map->slots) {
    if (witnesses.size() >= std::min(kWitnesses, map->nodes.size())) break;
    witnesses.insert(slot.members.begin(), slot.members.end());
  }
  struct Testimony {
    Epoch latest{};
    std::vector<WallTime> clocks;
  };
  const auto heard = std::make_shared<Testimony>();
  const auto note = [heard](const Report& report) {
    heard->latest = std::max(heard->latest, report.epoch);
    heard->clocks.push_back(report.wall_time);
  };
  Gather polls;
  const Duration patience = kWitnessPatience * std::min(failures_ + 1, 8U);
  for (const NodeId node : witnesses) {
    catalog_.links_.call(*map->find(node), Poll{},
                         catalog_.scheduler_.within(patience, polls.branch<Report>(note)));
  }
  const auto weigh = then<Ok>([=, this](Ok) {
    if (heard->latest == Epoch{}) return retry(Error(ErrorCode::kUnavailable, "no node answers"));
    const WallTime own = catalog_.scheduler_.wall_time();
    std::vector<WallTime>& clocks = heard->clocks;
    clocks.push_back(own);
    std::ranges::sort(clocks);
    view_.earliest = std::min(own, clocks[(clocks.size() - 1) / 2]);
    view_.latest = std::max(own, clocks[clocks.size() / 2]);
    if (heard->latest > map->epoch) return read_map(heard->latest);
    view_.map = map;
    read();
  });
  polls.finish([weigh](const Status&) { weigh(Ok{}); });
}

void Catalog::Change::order(const BindingPtr& binding, bool keep_retiring) {
  const MapPtr map = view_.map;
  Gather orders;
  for (const NodeId node : holders_of(*binding, *map)) {
    catalog_.links_.call(*map->find(node), Order{map->epoch, encode(*binding), keep_retiring},
                         catalog_.scheduler_.within(kOrderPatience, orders.branch<Ok>()));
  }
  orders.finish([self = shared_from_this(), binding, keep_retiring](const Status& status) {
    if (!self->done_) return;
    if (!status.ok()) return self->refused(binding, status.error());
    keep_retiring ? self->order(binding, false) : self->settle(binding);
  });
}

void Catalog::Change::settle(const BindingPtr& binding) {
  if (binding->id == FilterId{}) return write(binding, std::nullopt);
  Binding settled = *binding;
  settled.pending = false;
  settled.retiring.clear();
  write(binding, settled);
}

// A new filter that does not fit is undone. A cleared one waits for room instead: under a missing
// name, a Redis client's next add would make a filter of the default size.
void Catalog::Change::refused(const BindingPtr& binding, const Error& error) {
  const bool is_new = binding->opens() && binding->retiring.empty();
  if (error.code() != ErrorCode::kNoMemory || !is_new) return retry(error);
  if (binding->id == own_id_) refusal_ = error;
  write(binding, binding->dropping());
}

void Catalog::Change::write(const BindingPtr& old, const std::optional<Binding>& next,
                            bool intended) {
  Transaction change = rebind(name_, old ? old->revision : 0, next);
  const bool accompanied = intended && !intent_.along.guards.empty();
  if (accompanied) {
    std::ranges::copy(intent_.along.guards, std::back_inserter(change.guards));
    std::ranges::copy(intent_.along.writes, std::back_inserter(change.writes));
  }
  const auto committed = [=, this](std::optional<Revision> revision) {
    if (!revision) return accompanied ? finish(Error(ErrorCode::kStale, "overtaken")) : read();
    const BindingPtr written =
        next ? std::make_shared<const StoredBinding>(StoredBinding{*next, *revision}) : nullptr;
    intended && !next->pending ? finish(written) : advance(written);
  };
  catalog_.store_.commit(std::move(change), then<std::optional<Revision>>(committed));
}

void Catalog::Change::retry(const Error& error) {
  if (!is_passing(error.code())) return finish(error);
  late_ = Error(ErrorCode::kUnavailable, fmt::format("timed out: {}", error.what()));
  view_.map = nullptr;
  catalog_.scheduler_.after(catalog_.scheduler_.backoff(failures_++), [self = shared_from_this()] {
    if (self->done_) self->read();
  });
}

void Catalog::Change::finish(Result<BindingPtr> result) {
  catalog_.scheduler_.cancel(timer_);
  std::exchange(done_, nullptr)(std::move(result));
}

}  // namespace bloomgrid::cluster
