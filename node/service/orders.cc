#include "node/service/orders.h"

#include <unordered_set>

#include "cluster/control/catalog.h"
#include "cluster/control/records.h"
#include "common/base/gather.h"

namespace bloomgrid::node {

using cluster::Fence;

namespace {

// Far more than can be made while one call is under way.
constexpr std::size_t kChangesRemembered = 65536;

constexpr std::uint64_t kWarmFromBytes = std::uint64_t{64} << 20;
constexpr int kWarmPagesPerTurn = 64;

// Has the system supply a new filter's memory, a little in each turn of the loop. Left to the first
// batch, which touches all of it, that could silence the node for long enough to be dropped.
void warm(Scheduler& loop, const std::shared_ptr<HeldFilter>& filter, PageId next,
          const Scheduler::Task& done) {
  const FilterPlan& plan = filter->bits.plan();
  for (int pages = 0; next.partition < plan.spec.partitions; ++pages) {
    if (pages == kWarmPagesPerTurn)
      return loop.post([=, &loop] { warm(loop, filter, next, done); });
    if (filter->bits.layers(next.partition) == 0 || next.index == page_count(plan.first_layer)) {
      next = {next.partition + 1};
      continue;
    }
    Arena::populate(filter->bits.page(next));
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
  const Result<cluster::Binding> decoded =
      attempt([&] { return cluster::decode_binding(order.binding); });
  if (!decoded.ok()) return done(decoded.error());
  const auto apply_and_sync = [this, order, binding = *decoded, done] {
    const Status applied = attempt([&] {
      apply(order, binding);
      return Ok{};
    });
    if (!applied.ok()) return done(applied);
    const auto sync = [this, done] { core_.journal.sync(scheduler_.deliver_here(done)); };
    const bool needs_warming = binding.opens() &&
                               own_plan(binding.plan).bytes() >= kWarmFromBytes &&
                               core_.replica()->roles()->map->replicas > 1;
    needs_warming ? warm(scheduler_, core_.holdings.find(binding.id), {}, sync) : sync();
  };
  if (!decoded->opens() || !core_.rules.keeps(Fence::kAskCatalog)) return apply_and_sync();
  const auto check = [=, this, id = decoded->id](const cluster::BindingPtr& bound) {
    const bool live = bound && bound->id == id && !was_dropped(id);
    live ? apply_and_sync() : done(Error(ErrorCode::kStale, "the filter has been dropped"));
  };
  cluster::read_binding(store_, decoded->name, or_fail<cluster::BindingPtr>(done, check));
}

void Orders::apply(const cluster::Order& order, const cluster::Binding& binding) {
  const RolesPtr roles = core_.replica()->roles();
  if (!roles || (roles->map->epoch != order.epoch && core_.rules.keeps(Fence::kOrderUnderOneMap))) {
    throw Error(ErrorCode::kStale, "a node has another slot map");
  }
  const cluster::SlotMap& map = *roles->map;
  const std::uint32_t partitions = binding.plan.spec.partitions;
  // Whatever is in the catalog when a lost slot is filled with ones would be filled too.
  const SlotSet lost = map.slots_where([](const cluster::Slot& slot) { return slot.lost; });
  if (binding.opens() && (map.slots_of(binding.id, partitions) & lost).any()) {
    throw Error(ErrorCode::kStale, "a lost slot is being replaced");
  }
  const SlotSet waiting = roles->holds & core_.replica()->waiting(scheduler_.now());
  const auto require_unshared = [&](const cluster::Retiring& filter) {
    const SlotSet slots = map.slots_of(filter.id, static_cast<std::uint32_t>(filter.partitions));
    if ((slots & waiting).any() && core_.rules.keeps(Fence::kWaitBeforeDrop)) {
      throw Error(ErrorCode::kStale, "a former replica may still be answering for the filter");
    }
  };
  if (binding.version > 0) {
    require_unshared(binding.as_retiring());
    rename(binding);
  }
  if (order.keep_retiring) return;
  for (const cluster::Retiring& filter : binding.retiring) {
    require_unshared(filter);
    drop(filter.id);
  }
  if (!binding.opens()) return;
  const std::vector<std::uint32_t> own = map.partitions_in(roles->holds, binding.id, partitions);
  const bool is_new = binding.retiring.empty() && !core_.holdings.find(binding.id);
  // Generations are opened as they are needed, so this only catches a filter that can never fit.
  if (is_new && binding.plan.spec.window_millis != 0)
    core_.holdings.require_room(peak_bytes(binding.plan) / partitions * own.size());
  open(binding, own);
}

void Orders::redo_pending(const cluster::MapPtr& map, Callback<Ok> done) {
  if (!core_.rules.keeps(Fence::kRedoPendingOrders)) return done(Ok{});
  const auto redo = [this, map, done](const std::vector<cluster::BindingPtr>& bindings) {
    const SlotSet holds = Roles(core_.id, map).holds;
    for (const cluster::BindingPtr& binding : bindings) {
      if (!binding->pending) continue;
      rename(*binding);
      for (const cluster::Retiring& filter : binding->retiring) drop(filter.id);
      const auto partitions = map->partitions_in(holds, binding->id, binding->plan.spec.partitions);
      if (!binding->opens() || partitions.empty()) continue;
      // With no room for the filter it cannot have confirmed the order, which is still to come.
      std::ignore = attempt([&] {
        open(*binding, partitions);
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
            const bool live = binding->id != FilterId{} && !was_dropped(binding->id);
            if (live && !partitions.empty()) open(*binding, partitions);
          }
          return Ok{};
        }));
      });
}

void Orders::read_catalog(Standing standing, Callback<FilterTest> done) {
  const auto collect = [this, standing, done](const std::vector<cluster::BindingPtr>& bindings) {
    std::unordered_set<FilterId> live;
    for (const cluster::BindingPtr& binding : bindings) {
      if (standing == Standing::kLive || !binding->pending) live.insert(binding->id);
    }
    done(FilterTest([&](FilterId filter) {
      return (live.contains(filter) && !was_dropped(filter)) ||
             !core_.rules.keeps(Fence::kAskCatalog);
    }));
  };
  const RolesPtr roles = core_.replica()->roles();
  read_current_bindings(store_, roles->map,
                        or_fail<std::vector<cluster::BindingPtr>>(done, collect));
}

void Orders::open(const cluster::Binding& binding, std::vector<std::uint32_t> partitions) {
  const auto change = lately_changed_.find(binding.id);
  const bool renamed = change != lately_changed_.end() && change->second &&
                       change->second->version > binding.version &&
                       core_.rules.keeps(Fence::kRecallRenaming);
  const cluster::Binding& label = renamed ? *change->second : binding;
  core_.holdings.open_partitions(
      {binding.id, own_plan(binding.plan), std::move(partitions), encode(label), label.version});
}

void Orders::rename(const cluster::Binding& binding) {
  if (binding.version == 0) return;
  remember(binding.id, binding);
  const auto held = core_.holdings.find(binding.id);
  if (held && held->version < binding.version) open(binding, {});
}

void Orders::drop(FilterId filter) {
  core_.holdings.drop(filter);
  remember(filter, std::nullopt);
}

void Orders::remember(FilterId filter, std::optional<cluster::Binding> fate) {
  const auto [change, first] = lately_changed_.try_emplace(filter);
  auto& known = change->second;
  if (first || !fate || (known && known->version < fate->version)) known = std::move(fate);
  if (first) change_order_.push_back(filter);
  if (change_order_.size() <= kChangesRemembered) return;
  lately_changed_.erase(change_order_.front());
  change_order_.pop_front();
}

bool Orders::was_dropped(FilterId filter) const {
  const auto change = lately_changed_.find(filter);
  return change != lately_changed_.end() && !change->second;
}

}  // namespace bloomgrid::node
