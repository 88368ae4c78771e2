#include "node/service/orders.h"

#include <sys/mman.h>
#include <unistd.h>

#include "cluster/control/catalog.h"
#include "cluster/control/records.h"
#include "common/base/gather.h"

namespace bloomgrid::node {

using cluster::Fence;

namespace {

// Far more than can be dropped while one read of the store is under way.
constexpr std::size_t kDropsRemembered = 65536;

constexpr std::uint64_t kWarmFromBytes = std::uint64_t{64} << 20;
constexpr int kWarmPagesPerTurn = 64;

// Has the system supply a new filter's memory, a little in each turn of the loop. Left to the first
// batch, which touches all of it, that could silence the node for long enough to be dropped.
void warm(Scheduler& loop, const std::shared_ptr<HeldFilter>& filter, PageId next,
          const Scheduler::Task& done) {
  static const auto system_page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  const FilterPlan& plan = filter->bits.plan();
  for (int pages = 0; next.partition < plan.spec.partitions; ++pages) {
    if (pages == kWarmPagesPerTurn)
      return loop.post([=, &loop] { warm(loop, filter, next, done); });
    if (filter->bits.layers(next.partition) == 0 || next.index == page_count(plan.first_layer)) {
      next = {next.partition + 1};
      continue;
    }
    const std::span<const std::byte> page = filter->bits.page(next);
    const std::size_t before = reinterpret_cast<std::uintptr_t>(page.data()) % system_page;
    // Where this fails, as before Linux 5.14, the first batch does it.
    madvise(const_cast<std::byte*>(page.data() - before), before + page.size(),
            MADV_POPULATE_WRITE);
    ++next.index;
  }
  done();
}

// A store that was wiped or restored lacks filters that exist, which must not be freed or skipped.
void read_current_bindings(cluster::Store& store, const cluster::MapPtr& own,
                           const Callback<std::vector<cluster::BindingPtr>>& done) {
  const auto check = [&store, own, done](const std::optional<cluster::Entry>& entry) {
    const auto map = attempt([&] { return entry ? cluster::decode_map(entry->value) : nullptr; });
    if (!map.ok()) return done(map.error());
    if (!*map || (*map)->cluster != own->cluster || (*map)->epoch < own->epoch) {
      return done(cluster::not_initialised());
    }
    cluster::read_bindings(store, done);
  };
  store.get(cluster::kMapKey, or_fail<std::optional<cluster::Entry>>(done, check));
}

}  // namespace

void Orders::carry_out(const cluster::Order& order, Callback<Ok> done) {
  const auto apply_and_sync = [this, order, done] {
    const Status applied = attempt([&] {
      apply(order);
      return Ok{};
    });
    if (!applied.ok()) return done(applied);
    const auto sync = [this, done] { core_.journal.sync(scheduler_.deliver_here(done)); };
    const auto opened = core_.holdings.find(order.open);
    const bool large =
        order.plan.first_layer.bytes() * order.plan.spec.partitions >= kWarmFromBytes;
    const bool has_peers = core_.replica()->roles()->map->replicas > 1;
    opened&& large&& has_peers ? warm(scheduler_, opened, {}, sync) : sync();
  };
  if (order.open == FilterId{} || !core_.rules.keeps(Fence::kAskCatalog)) return apply_and_sync();
  const auto check = [=, this](const cluster::BindingPtr& binding) {
    const bool live = binding && binding->id == order.open && !lately_dropped_.contains(order.open);
    live ? apply_and_sync() : done(Error(ErrorCode::kStale, "the filter has been dropped"));
  };
  cluster::read_binding(store_, order.name, or_fail<cluster::BindingPtr>(done, check));
}

void Orders::apply(const cluster::Order& order) {
  const RolesPtr roles = core_.replica()->roles();
  if (!roles || (roles->map->epoch != order.epoch && core_.rules.keeps(Fence::kOrderUnderOneMap))) {
    throw Error(ErrorCode::kStale, "a node has another slot map");
  }
  validate(order.plan);
  const cluster::SlotMap& map = *roles->map;
  const std::uint32_t partitions = order.plan.spec.partitions;
  // Whatever is in the catalog when a lost slot is filled with ones would be filled too.
  const SlotSet lost = map.slots_where([](const cluster::Slot& slot) { return slot.lost; });
  if ((map.slots_of(order.open, partitions) & lost).any() && order.open != FilterId{}) {
    throw Error(ErrorCode::kStale, "a lost slot is being replaced");
  }
  const SlotSet waiting = core_.replica()->waiting(scheduler_.now());
  for (const FilterId filter : order.drop) {
    const bool fenced = (map.slots_of(filter, partitions) & roles->holds & waiting).any();
    if (fenced && core_.rules.keeps(Fence::kWaitBeforeDrop)) {
      throw Error(ErrorCode::kStale, "a former replica may still be answering for the filter");
    }
    drop(filter);
  }
  if (order.open == FilterId{}) return;
  core_.holdings.open_partitions({order.open, order.plan,
                                  map.partitions_in(roles->holds, order.open, partitions),
                                  order.label});
}

void Orders::redo_pending(const cluster::MapPtr& map, Callback<Ok> done) {
  if (!core_.rules.keeps(Fence::kRedoPendingOrders)) return done(Ok{});
  const auto redo = [this, map, done](const std::vector<cluster::BindingPtr>& bindings) {
    const SlotSet holds = Roles(core_.id, map).holds;
    for (const cluster::BindingPtr& binding : bindings) {
      if (!binding->pending) continue;
      for (const FilterId filter : binding->retiring) drop(filter);
      const auto partitions = map->partitions_in(holds, binding->id, binding->plan.spec.partitions);
      if (binding->id == FilterId{} || partitions.empty()) continue;
      // With no room for the filter it cannot have confirmed the order, which is still to come.
      std::ignore = attempt([&] {
        core_.holdings.open_partitions({binding->id, binding->plan, partitions, encode(*binding)});
        return Ok{};
      });
    }
    done(Ok{});
  };
  cluster::read_bindings(store_, or_fail<std::vector<cluster::BindingPtr>>(done, redo));
}

void Orders::open_all(const cluster::MapPtr& map, const SlotSet& slots, Callback<Ok> done) {
  read_current_bindings(
      store_, map, [=, this](const Result<std::vector<cluster::BindingPtr>>& bindings) {
        done(attempt([&] {
          for (const cluster::BindingPtr& binding : *bindings) {
            const auto partitions =
                map->partitions_in(slots, binding->id, binding->plan.spec.partitions);
            if (binding->id == FilterId{} || partitions.empty() ||
                lately_dropped_.contains(binding->id))
              continue;
            core_.holdings.open_partitions(
                {binding->id, binding->plan, partitions, encode(*binding)});
          }
          return Ok{};
        }));
      });
}

void Orders::read_catalog(Callback<IsLive> done) {
  const auto collect = [this, done](const std::vector<cluster::BindingPtr>& bindings) {
    std::unordered_set<FilterId> live;
    for (const cluster::BindingPtr& binding : bindings) live.insert(binding->id);
    done(IsLive([&](FilterId filter) {
      return (live.contains(filter) && !lately_dropped_.contains(filter)) ||
             !core_.rules.keeps(Fence::kAskCatalog);
    }));
  };
  const RolesPtr roles = core_.replica()->roles();
  read_current_bindings(store_, roles->map,
                        or_fail<std::vector<cluster::BindingPtr>>(done, collect));
}

void Orders::drop(FilterId filter) {
  core_.holdings.drop(filter);
  if (!lately_dropped_.insert(filter).second) return;
  drop_order_.push_back(filter);
  if (drop_order_.size() <= kDropsRemembered) return;
  lately_dropped_.erase(drop_order_.front());
  drop_order_.pop_front();
}

}  // namespace bloomgrid::node
