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

// `the filter "x"`, or `the new filter` for a staged one, whose name no user knows.
std::string describe_filter(std::string_view name);
Error no_such_filter(std::string_view name);
Error replaced_meanwhile(std::string_view name);
Error name_taken(std::string_view name);
Error name_too_long();
Error not_initialised();

// How long a filter has until it expires. None is for ever.
using Lifetime = std::optional<std::chrono::milliseconds>;

struct NewFilter {
  std::string name;
  FilterId request{};  // random; the same in a call that is resent
  FilterPlan plan;
  HashSpec hash;
  std::optional<Loading> loading;
  Lifetime lifetime;
};

// Whether a filter was made for this request.
bool made_for(FilterId request, const Binding& binding);

struct Renaming {
  std::string from;
  FilterId id{};  // that `from` must be bound to
  std::string to;
  bool replace = true;        // a filter that has that name; else fail with kExists
  bool ends_loading = false;  // the filter is whole, and may answer keys
  Lifetime lifetime;          // if given, in place of the filter's own
  // These keep a late copy of a call that was resent from undoing what has happened since.
  std::optional<FilterId> replace_only;
  Revision revision = 0;  // if not 0, fail with kStale unless `from` is still at it
};

// Changes names' bindings. Each change records its intent, has every holder carry it out, then
// binds; whoever meets a pending binding finishes it first. Each call keeps trying until its
// deadline, and a change that fails as kUnavailable may yet be finished by another. Used on one
// loop.
class Catalog {
 public:
  Catalog(Scheduler& scheduler, Store& store, NodeLinks& links)
      : scheduler_(scheduler), store_(store), links_(links), members_(scheduler, store, links) {}

  // The binding as it was at some moment during the call. Never a pending or expired one.
  void resolve(const std::string& name, Instant deadline, Callback<BindingPtr> done);

  // Fails with kExists if the name is bound to a filter that was made for another request. If a
  // holder has no room, the filter is taken off all of them again.
  void create(const NewFilter& filter, Instant deadline, Callback<BindingPtr> done);

  // These do nothing unless the name is still bound to `id`.
  void clear(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done);
  void drop(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done);

  // These fail unless it is.
  // Readers of the new name see its old filter or this one, and never none.
  void rename(const Renaming& renaming, Instant deadline, Callback<Ok> done);
  // Changes what nodes need not know: the expiry, or how far loading has come. `now` is not early.
  // `revision` is as in a Renaming.
  using Amend = std::function<void(Binding&, WallTime now)>;
  void amend(const std::string& name, FilterId id, Amend change, Instant deadline,
             Callback<Ok> done, Revision revision = 0);

 private:
  class Change;

  void move(const BindingPtr& source, const Renaming& renaming, Instant deadline,
            const Callback<Ok>& done);

  Scheduler& scheduler_;
  Store& store_;
  NodeLinks& links_;
  Members members_;
  MapPtr map_;  // the last that was read
};

}  // namespace bloomgrid::cluster
