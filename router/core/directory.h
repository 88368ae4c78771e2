#pragma once

#include <atomic>
#include <set>
#include <shared_mutex>
#include <string_view>
#include <unordered_map>

#include "cluster/control/catalog.h"

namespace bloomgrid::router {

using cluster::BindingPtr;
using cluster::MapPtr;

// A process's cache of the slot map and the catalog. It may be stale, since nodes refuse what is
// out of date; a name that it lacks may exist all the same. Thread-safe.
class Directory {
 public:
  // Null until one has been offered.
  [[nodiscard]] MapPtr map() const;
  // Keeps it if it is newer.
  void offer(const MapPtr& map);

  [[nodiscard]] BindingPtr find(std::string_view name) const;
  // What the catalog says of `name`, pending and missing bindings included.
  void remember(std::string_view name, const BindingPtr& binding);
  void forget(const cluster::Binding& binding);
  // The whole catalog.
  void remember_only(const std::vector<BindingPtr>& bindings);
  // Up to `most` names whose filters expire by `time`.
  [[nodiscard]] std::vector<std::string> expired_by(WallTime time, std::size_t most) const;
  // It has been given the whole catalog at least once.
  [[nodiscard]] bool informed() const { return informed_; }

 private:
  void insert(const BindingPtr& binding);
  void erase(std::string_view name);

  mutable std::shared_mutex mutex_;
  std::atomic<bool> informed_ = false;
  MapPtr map_;
  std::unordered_map<std::string_view, BindingPtr> bindings_;  // each key views its value's name
  std::set<std::pair<WallTime, std::string_view>> expiries_;   // of those that have one
};

}  // namespace bloomgrid::router
