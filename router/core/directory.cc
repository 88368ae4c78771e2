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
  bindings_.erase(name);
  if (binding && !binding->pending) bindings_.emplace(binding->name, binding);
}

void Directory::forget(const cluster::Binding& binding) {
  const std::lock_guard lock(mutex_);
  const auto found = bindings_.find(binding.name);
  if (found != bindings_.end() && found->second->id == binding.id) bindings_.erase(found);
}

void Directory::remember_only(const std::vector<BindingPtr>& bindings) {
  decltype(bindings_) fresh;
  for (const BindingPtr& binding : bindings) {
    if (!binding->pending) fresh.emplace(binding->name, binding);
  }
  const std::lock_guard lock(mutex_);
  bindings_.swap(fresh);
  informed_ = true;
}

}  // namespace bloomgrid::router
