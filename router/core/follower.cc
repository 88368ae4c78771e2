#include "router/core/follower.h"

#include "cluster/control/records.h"

namespace bloomgrid::router {

void Follower::start() {
  store_.watch([this](const std::optional<std::string>& key) {
    if (!key || key == cluster::kMapKey) read_map();
    all_changed_ |= !key;
    if (key && key->starts_with(cluster::kFiltersPrefix)) {
      changed_.insert(key->substr(cluster::kFiltersPrefix.size()));
    }
    read_changed_bindings();
  });
  tick();
  reaper_.start();
}

void Follower::tick() {
  read_map();
  read_changed_bindings();
  scheduler_.after(std::chrono::seconds(1), [this] { tick(); });
}

void Follower::read_map() {
  members_.read_map([this](const Result<cluster::Members::StoredMap>& stored) {
    if (stored.ok()) return directory_.offer(stored->map);
    // Others may still reach the store, and the nodes hear from them.
    const MapPtr known = directory_.map();
    if (!known) return;
    links_.call(known->nodes[scheduler_.random() % known->nodes.size()], cluster::GetMap{},
                [this](const Result<MapPtr>& map) { directory_.offer(map.ok() ? *map : nullptr); });
  });
}

// One read at a time, so that an older answer never overwrites a newer. A failed one waits for the
// next tick.
void Follower::read_changed_bindings() {
  if (reading_ || (!all_changed_ && changed_.empty())) return;
  reading_ = true;
  if (std::exchange(all_changed_, false)) {
    changed_.clear();
    return cluster::read_bindings(store_, [this](const Result<std::vector<BindingPtr>>& all) {
      reading_ = false;
      all_changed_ |= !all.ok();
      if (!all.ok()) return;
      directory_.remember_only(*all);
      read_changed_bindings();
    });
  }
  const std::string name = changed_.extract(changed_.begin()).value();
  cluster::read_binding(store_, name, [this, name](const Result<BindingPtr>& binding) {
    reading_ = false;
    if (!binding.ok()) return void(changed_.insert(name));
    directory_.remember(name, *binding);
    read_changed_bindings();
  });
}

}  // namespace bloomgrid::router
