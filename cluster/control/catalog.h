#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/control/members.h"
#include "cluster/model/binding.h"

namespace bloomgrid::cluster {

struct StoredBinding : Binding {
  Revision revision = 0;
};
// Null stands for "no such filter".
using BindingPtr = std::shared_ptr<const StoredBinding>;

// These two read the catalog as it is, pending bindings included.
void read_binding(Store& store, const std::string& name, Callback<BindingPtr> done);
void read_bindings(Store& store, Callback<std::vector<BindingPtr>> done);

// Replaces or erases the entry at `replaced`.
Transaction rebind(const std::string& name, Revision replaced, const std::optional<Binding>& next);

Error no_such_filter(std::string_view name);
Error name_too_long();
Error not_initialised();

// Changes names' bindings. Each change records its intent, has every holder carry it out, then
// binds; whoever meets a pending binding finishes it first. Each call keeps trying until its
// deadline, and a change that fails as kUnavailable may yet be finished by another. Used on one
// loop.
class Catalog {
 public:
  Catalog(Scheduler& scheduler, Store& store, NodeLinks& links)
      : scheduler_(scheduler), store_(store), links_(links), members_(scheduler, store, links) {}

  // The binding as it was at some moment during the call. Never a pending one.
  void resolve(const std::string& name, Instant deadline, Callback<BindingPtr> done);

  // Fails with kExists if the name is bound to a filter that was not made for this `request`, a
  // random number. If a holder has no room, the filter is taken off all of them again.
  void create(const std::string& name, FilterId request, const FilterSpec& spec,
              const HashSpec& hash, Instant deadline, Callback<BindingPtr> done);
  // These do nothing unless the name is still bound to `id`.
  void clear(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done);
  void drop(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done);

 private:
  class Change;
  void retire(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done,
              std::function<Binding(const Binding&)> next);

  Scheduler& scheduler_;
  Store& store_;
  NodeLinks& links_;
  Members members_;
  MapPtr map_;  // the last that was read
};

}  // namespace bloomgrid::cluster
