#pragma once

#include <map>

#include "router/core/directory.h"
#include "router/core/turnstile.h"

namespace bloomgrid::router {

// From names to filters, through the directory. A missing filter is a kNotFound, and only ever the
// store's word. Used on one loop.
class Names {
 public:
  Names(Scheduler& scheduler, cluster::Store& store, cluster::NodeLinks& links,
        Directory& directory)
      : scheduler_(scheduler),
        store_(store),
        directory_(directory),
        catalog_(scheduler, store, links) {}

  // Null if find() would have to wait.
  [[nodiscard]] BindingPtr cached(std::string_view name) const;
  // Possibly stale. Calls for one name are answered in order, at once if it is cached. If the
  // filter is missing and `otherwise` is given, it is made.
  void find(const std::string& name, const FilterSpec* otherwise, Instant deadline,
            Callback<BindingPtr> done);
  void find_fresh(const std::string& name, Instant deadline, Callback<BindingPtr> done);
  // Every filter's name in order, by the store's word.
  void list(Callback<std::vector<std::string>> done);
  void list_bindings(Callback<std::vector<BindingPtr>> done);
  // A node does not know it.
  void doubt(const cluster::Binding& binding) { directory_.forget(binding); }

  // As in Catalog. An id of 0 asks for a random one.
  void create(const std::string& name, FilterId id, const FilterSpec& spec, Instant deadline,
              Callback<BindingPtr> done, const HashSpec& hash = {});
  void create(cluster::NewFilter filter, Instant deadline, Callback<BindingPtr> done);
  void clear(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done);
  void drop(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done);
  void rename(const cluster::Renaming& renaming, Instant deadline, Callback<Ok> done);
  void amend(const std::string& name, FilterId id, cluster::Catalog::Amend change, Instant deadline,
             Callback<Ok> done, cluster::Revision revision = 0);
  // From now on. Fails with kInvalid unless the lifetime is from 0 to a century.
  void expire(const std::string& name, FilterId id, cluster::Lifetime lifetime, Instant deadline,
              Callback<Ok> done, cluster::Revision revision = 0);

 private:
  struct Waiter {
    std::optional<FilterSpec> otherwise;
    Instant deadline;
    Callback<BindingPtr> done;
  };

  void serve_waiters(const std::string& name);
  void answer_waiters(const std::string& name, std::size_t asked, const Result<BindingPtr>& found);
  Callback<BindingPtr> remembering(const std::string& name, Callback<BindingPtr> done);

  Scheduler& scheduler_;
  cluster::Store& store_;
  Directory& directory_;
  cluster::Catalog catalog_;
  // Planning is slow, and filters that are made in numbers tend to be alike.
  std::optional<std::pair<FilterSpec, FilterPlan>> last_plan_;
  Turnstile listings_{scheduler_, 1};
  std::map<std::string, std::vector<Waiter>, std::less<>> waiters_;
};

}  // namespace bloomgrid::router
