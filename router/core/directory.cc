#include "router/core/directory.h"

#include <mutex>

namespace bloomgrid::router {

MapPtr Directory::map() const {
  const std::shared_lock lock(mutex_);
  return map_;
}

void Directory::offer(const MapPtr& map) {
  const std::lock_guard lock(mutex_);
  if (map && (!map_ || map->cluster != map_->cluster || map->epoch > map_->epoch)) map_ = map;
}

BindingPtr Directory::find(std::string_view name) const {
  const std::shared_lock lock(mutex_);
  const auto found = bindings_.find(name);
  return found == bindings_.end() ? nullptr : found->second;
}

void Directory::remember(std::string_view name, const BindingPtr& binding) {
  const std::lock_guard lock(mutex_);
  erase(name);
  if (binding) insert(binding);
}

void Directory::forget(const cluster::Binding& binding) {
  const std::lock_guard lock(mutex_);
  const auto found = bindings_.find(binding.name);
  if (found != bindings_.end() && found->second->id == binding.id) erase(binding.name);
}

void Directory::remember_only(const std::vector<BindingPtr>& bindings) {
  Directory fresh;
  for (const BindingPtr& binding : bindings) fresh.insert(binding);
  const std::lock_guard lock(mutex_);
  bindings_.swap(fresh.bindings_);
  expiries_.swap(fresh.expiries_);
  informed_ = true;
}

std::vector<std::string> Directory::expired_by(WallTime time, std::size_t most) const {
  const std::shared_lock lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [expiry, name] : expiries_) {
    if (expiry > time || names.size() == most) break;
    names.emplace_back(name);
  }
  return names;
}

void Directory::insert(const BindingPtr& binding) {
  if (binding->pending) return;
  bindings_.emplace(binding->name, binding);
  if (binding->expires_at) expiries_.emplace(*binding->expires_at, binding->name);
}

void Directory::erase(std::string_view name) {
  const auto entry = bindings_.extract(name);
  if (entry && entry.mapped()->expires_at)
    expiries_.erase({*entry.mapped()->expires_at, entry.key()});
}

}  // namespace bloomgrid::router
