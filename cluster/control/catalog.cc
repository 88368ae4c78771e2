#include "cluster/control/catalog.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <set>

#include "cluster/control/records.h"
#include "common/base/gather.h"
#include "common/base/units.h"

namespace bloomgrid::cluster {
namespace {

// A hung node is dropped from the map by then, and the order is given again without it.
constexpr auto kOrderPatience = std::chrono::seconds(3);
// The nodes that are asked whether the store is up to date, and how long a silent one is awaited.
constexpr std::size_t kWitnesses = 5;
constexpr auto kWitnessPatience = std::chrono::milliseconds(250);

// Yields the latest epoch among some of the map's members. Fails unless one has a map.
void ask_for_epoch(Scheduler& scheduler, NodeLinks& links, const SlotMap& map, Duration patience,
                   const Callback<Epoch>& done) {
  std::set<NodeId> witnesses;
  for (const Slot& slot : map.slots) {
    if (witnesses.size() < kWitnesses) witnesses.insert(slot.members.begin(), slot.members.end());
  }
  const auto latest = std::make_shared<Epoch>();
  const auto note = [latest](const Report& report) { *latest = std::max(*latest, report.epoch); };
  Gather polls;
  for (const NodeId node : witnesses) {
    links.call(*map.find(node), Poll{}, scheduler.within(patience, polls.branch<Report>(note)));
  }
  polls.finish([=](const Status&) {
    if (*latest == Epoch{}) return done(Error(ErrorCode::kUnavailable, "no node answers"));
    done(*latest);
  });
}

BindingPtr decode(const Entry& entry) {
  return std::make_shared<const StoredBinding>(
      StoredBinding{decode_binding(entry.value), entry.revision});
}

// An id is never bound twice, for nodes do not open a filter that they have dropped, and a late
// order to drop it may be on its way. So each attempt draws its own, and half of it recalls the
// request.
FilterId draw_id(FilterId request, Scheduler& chance) {
  return FilterId{raw(request) << 32 | (1 + chance.random() % 0xffffffff)};
}

bool drawn_for(FilterId request, FilterId id) { return (raw(id) ^ raw(request) << 32) >> 32 == 0; }

Binding dropping(Binding binding) {
  if (binding.id != FilterId{}) binding.retiring.push_back(std::exchange(binding.id, FilterId{}));
  binding.pending = true;
  return binding;
}

}  // namespace

void read_binding(Store& store, const std::string& name, Callback<BindingPtr> done) {
  store.get(kFiltersPrefix + name, [done = std::move(done)](Result<std::optional<Entry>> entry) {
    done(attempt([&] { return *entry ? decode(**entry) : nullptr; }));
  });
}

void read_bindings(Store& store, Callback<std::vector<BindingPtr>> done) {
  store.list(kFiltersPrefix, [done = std::move(done)](Result<std::vector<Entry>> entries) {
    done(attempt([&] {
      std::vector<BindingPtr> bindings;
      for (const Entry& entry : *entries) bindings.push_back(decode(entry));
      return bindings;
    }));
  });
}

Transaction rebind(const std::string& name, Revision replaced, const std::optional<Binding>& next) {
  const std::string key = kFiltersPrefix + name;
  Transaction change{key, replaced, {{key}, {kPendingPrefix + name}}};
  if (next) change.writes[0].value = encode(*next);
  if (next && next->pending) {
    change.writes[1].value = "";
  } else {
    change.writes.push_back({kCatalogKey, ""});
  }
  return change;
}

Error no_such_filter(std::string_view name) {
  return {ErrorCode::kNotFound, "there is no filter named " + quote(name)};
}

Error name_too_long() {
  return {ErrorCode::kInvalid,
          fmt::format("a filter's name may have at most {} bytes", limits::kNameBytes)};
}

Error not_initialised() {
  return {ErrorCode::kUnavailable,
          "the cluster is not initialised, or etcd has lost it or gone back in time: see "
          "\"bloomgrid cluster status\""};
}

// One call's loop: read the binding, finish it if it is pending, and let the call say what it
// wants next. Every write is guarded by the revision read, so any number may run at once.
class Catalog::Change : public std::enable_shared_from_this<Change> {
 public:
  struct Intent {
    // Whether the call has anything left to do, given the settled binding.
    std::function<bool(const BindingPtr&)> applies;
    // If so, the pending binding to write.
    std::function<Binding(const BindingPtr&, const SlotMap&)> next;
  };

  Change(Catalog& catalog, std::string name, Intent intent)
      : catalog_(catalog), name_(std::move(name)), intent_(std::move(intent)) {}

  void run(Instant deadline, Callback<BindingPtr> done) {
    done_ = std::move(done);
    timer_ = catalog_.scheduler_.after(deadline - catalog_.scheduler_.now(),
                                       [self = shared_from_this()] { self->finish(self->late_); });
    read();
  }

 private:
  // Goes on with `next` after a success, and starts again after a passing failure.
  template <typename T, typename Next>
  Callback<T> then(Next next) {
    return [self = shared_from_this(), next](Result<T> result) {
      if (!self->done_) return;
      result.ok() ? next(std::move(*result)) : self->retry(result.error());
    };
  }

  void read() {
    read_binding(catalog_.store_, name_, then<BindingPtr>([this](auto found) { advance(found); }));
  }

  void advance(const BindingPtr& binding) {
    const bool pending = binding && binding->pending;
    if (!pending && refusal_) return finish(*refusal_);
    const bool over = !pending && !intent_.applies(binding);
    if (!map_ && !(over && binding)) return read_map();
    if (over) return finish(binding);
    if (pending) return order(binding);
    const Binding next = intent_.next(binding, *map_);
    own_id_ = next.id;
    write(binding, next);
  }

  // A store that was wiped or restored lacks filters that exist, so it must show a map as new as
  // the nodes' before a name is called missing or is bound. The binding is read after that map,
  // as a recovery writes them in the other order.
  void read_map(Epoch least = {}) {
    const auto check = [this, least, seen = catalog_.map_](const Members::StoredMap& stored) {
      const MapPtr map = stored.map;
      if (!map || map->epoch < least ||
          (seen && seen->cluster == map->cluster && map->epoch < seen->epoch)) {
        return finish(not_initialised());
      }
      catalog_.map_ = map;
      if (least != Epoch{}) return go_on_under(map);
      ask_for_epoch(catalog_.scheduler_, catalog_.links_, *map,
                    kWitnessPatience * std::min(failures_ + 1, 8U),
                    then<Epoch>([this, map](Epoch latest) {
                      latest > map->epoch ? read_map(latest) : go_on_under(map);
                    }));
    };
    catalog_.members_.read_map(then<Members::StoredMap>(check));
  }

  void go_on_under(const MapPtr& map) {
    map_ = map;
    read();
  }

  void order(const BindingPtr& binding) {
    const MapPtr map = map_;
    const FilterId any_id = binding->retiring.empty() ? binding->id : binding->retiring.front();
    std::set<NodeId> holders;
    for (std::uint32_t partition = 0; partition < binding->plan.spec.partitions; ++partition) {
      for (const NodeId node : map->slots[map->slot_of(any_id, partition)].holders()) {
        holders.insert(node);
      }
    }
    Gather orders;
    for (const NodeId node : holders) {
      catalog_.links_.call(
          *map->find(node),
          Order{map->epoch, name_, binding->plan, binding->retiring, binding->id, encode(*binding)},
          catalog_.scheduler_.within(kOrderPatience, orders.branch<Ok>()));
    }
    orders.finish([self = shared_from_this(), binding](const Status& status) {
      if (self->done_) status.ok() ? self->settle(binding) : self->refused(binding, status.error());
    });
  }

  void settle(const BindingPtr& binding) {
    if (binding->id == FilterId{}) return write(binding, std::nullopt);
    Binding settled = *binding;
    settled.pending = false;
    settled.retiring.clear();
    write(binding, settled);
  }

  // A new filter that does not fit is undone. A cleared one waits for room instead: under a
  // missing name, a Redis client's next add would make a filter of the default size.
  void refused(const BindingPtr& binding, const Error& error) {
    if (error.code() != ErrorCode::kNoMemory || !binding->retiring.empty()) return retry(error);
    if (binding->id == own_id_) refusal_ = error;
    write(binding, dropping(*binding));
  }

  void write(const BindingPtr& old, std::optional<Binding> next) {
    catalog_.store_.commit(
        rebind(name_, old ? old->revision : 0, next),
        then<std::optional<Revision>>([this, next](auto revision) {
          if (!revision) return read();
          advance(next ? std::make_shared<const StoredBinding>(StoredBinding{*next, *revision})
                       : nullptr);
        }));
  }

  void retry(const Error& error) {
    if (!is_passing(error.code())) return finish(error);
    late_ = Error(ErrorCode::kUnavailable, fmt::format("timed out: {}", error.what()));
    map_ = nullptr;
    catalog_.scheduler_.after(catalog_.scheduler_.backoff(failures_++),
                              [self = shared_from_this()] {
                                if (self->done_) self->read();
                              });
  }

  void finish(Result<BindingPtr> result) {
    catalog_.scheduler_.cancel(timer_);
    std::exchange(done_, nullptr)(std::move(result));
  }

  Catalog& catalog_;
  const std::string name_;
  const Intent intent_;
  Callback<BindingPtr> done_;
  Scheduler::TimerId timer_;
  MapPtr map_;  // once the store has proved to be up to date, and until an attempt fails
  unsigned failures_ = 0;
  FilterId own_id_{};
  std::optional<Error> refusal_;  // to report once its filter has been undone
  Error late_{ErrorCode::kUnavailable, "timed out waiting for the catalog"};
};

void Catalog::resolve(const std::string& name, Instant deadline, Callback<BindingPtr> done) {
  const Change::Intent nothing{[](const BindingPtr&) { return false; }};
  std::make_shared<Change>(*this, name, nothing)->run(deadline, std::move(done));
}

void Catalog::create(const std::string& name, FilterId request, const FilterSpec& spec,
                     const HashSpec& hash, Instant deadline, Callback<BindingPtr> done) {
  if (name.size() > limits::kNameBytes) return done(name_too_long());
  const Result<FilterPlan> plan = attempt([&] {
    choose_hashing(hash, 0);
    return plan_filter(spec);
  });
  if (!plan.ok()) return done(plan.error());
  const Change::Intent intent{[](const BindingPtr& bound) { return !bound; },
                              [=, this](const BindingPtr&, const SlotMap& map) {
                                return Binding{name, draw_id(request, scheduler_), *plan,
                                               choose_hashing(hash, map.seed), true};
                              }};
  const auto created = [=](const BindingPtr& bound) {
    if (drawn_for(request, bound->id)) return done(bound);
    done(Error(ErrorCode::kExists, "a filter named " + quote(name) + " exists already"));
  };
  std::make_shared<Change>(*this, name, intent)->run(deadline, or_fail<BindingPtr>(done, created));
}

void Catalog::clear(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done) {
  // The fresh id starts at the same slot, so each node needs just the memory that it frees.
  const FilterId fresh{(scheduler_.random() | kSlots) / kSlots * kSlots + raw(id) % kSlots};
  retire(name, id, deadline, std::move(done), [=](const Binding& bound) {
    return Binding{name, fresh, bound.plan, bound.hashing, true, {id}};
  });
}

void Catalog::drop(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done) {
  retire(name, id, deadline, std::move(done), dropping);
}

void Catalog::retire(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done,
                     std::function<Binding(const Binding&)> next) {
  const Change::Intent intent{
      [id](const BindingPtr& bound) { return bound && bound->id == id; },
      [next](const BindingPtr& bound, const SlotMap&) { return next(*bound); }};
  std::make_shared<Change>(*this, name, intent)
      ->run(deadline, or_fail<BindingPtr>(done, [done](const BindingPtr&) { done(Ok{}); }));
}

}  // namespace bloomgrid::cluster
