#include "router/core/names.h"

#include <bloomgrid/limits.h>

#include "common/base/gather.h"

namespace bloomgrid::router {

BindingPtr Names::cached(std::string_view name) const {
  BindingPtr binding = waiters_.contains(name) ? nullptr : directory_.find(name);
  // Nodes would not refuse these, so only the store can say whether they still stand.
  const bool doubtful =
      binding &&
      (binding->loading || (binding->expires_at && binding->expired_by(scheduler_.wall_time())));
  return doubtful ? nullptr : std::move(binding);
}

void Names::find(const std::string& name, const FilterSpec* otherwise, Instant deadline,
                 Callback<BindingPtr> done) {
  if (const BindingPtr binding = cached(name)) return done(binding);
  const auto [queue, first] = waiters_.try_emplace(name);
  queue->second.push_back(
      {otherwise != nullptr ? std::optional(*otherwise) : std::nullopt, deadline, std::move(done)});
  if (first) serve_waiters(name);
}

void Names::serve_waiters(const std::string& name) {
  const std::vector<Waiter>& queue = waiters_.at(name);
  const Instant deadline = std::ranges::min_element(queue, {}, &Waiter::deadline)->deadline;
  const auto creator =
      std::ranges::find_if(queue, [](auto& it) { return it.otherwise.has_value(); });
  const std::optional<FilterSpec> spec = creator == queue.end() ? std::nullopt : creator->otherwise;
  find_fresh(name, deadline, [=, this, asked = queue.size()](const Result<BindingPtr>& found) {
    if (!spec || !found.is(ErrorCode::kNotFound)) return answer_waiters(name, asked, found);
    create(name, {}, *spec, deadline, [=, this](const Result<BindingPtr>& made) {
      made.is(ErrorCode::kExists) ? serve_waiters(name) : answer_waiters(name, asked, made);
    });
  });
}

// A binding serves all who wait. "No such filter" holds only for the `asked` who waited before the
// store was read, and a timeout only for those whose time is up.
void Names::answer_waiters(const std::string& name, std::size_t asked,
                           const Result<BindingPtr>& found) {
  std::vector<Waiter> all = std::move(waiters_.extract(name).mapped());
  const bool timed_out = !found.ok() && std::ranges::any_of(all, [&](const Waiter& waiter) {
    return waiter.deadline <= scheduler_.now();
  });
  std::vector<Waiter> answered;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool over =
        found.ok() || (i < asked && (!timed_out || all[i].deadline <= scheduler_.now()));
    (over ? answered : waiters_[name]).push_back(std::move(all[i]));
  }
  if (waiters_.contains(name)) serve_waiters(name);
  for (const Waiter& waiter : answered) waiter.done(found);
}

void Names::find_fresh(const std::string& name, Instant deadline, Callback<BindingPtr> done) {
  if (name.size() > limits::kNameBytes) {
    return scheduler_.deliver_here(std::move(done))(cluster::name_too_long());
  }
  catalog_.resolve(name, deadline, remembering(name, std::move(done)));
}

void Names::list(Callback<std::vector<std::string>> done) {
  list_bindings(or_fail<std::vector<BindingPtr>>(done, [done](const auto& bindings) {
    std::vector<std::string> names;
    names.reserve(bindings.size());
    for (const BindingPtr& binding : bindings) names.push_back(binding->name);
    done(std::move(names));
  }));
}

void Names::list_bindings(Callback<std::vector<BindingPtr>> done) {
  using Bindings = std::vector<BindingPtr>;
  listings_.pass(std::move(done), [this](const Callback<Bindings>& listed) {
    cluster::read_bindings(store_, or_fail<Bindings>(listed, [listed](Bindings bindings) {
                             std::erase_if(bindings,
                                           [](const BindingPtr& it) { return !it->listed(); });
                             listed(std::move(bindings));
                           }));
  });
}

void Names::create(const std::string& name, FilterId id, const FilterSpec& spec, Instant deadline,
                   Callback<BindingPtr> done, const HashSpec& hash) {
  if (!last_plan_ || last_plan_->first != spec) {
    const Result<FilterPlan> plan = attempt([&] { return plan_filter(spec); });
    if (!plan.ok()) return done(plan.error());
    last_plan_.emplace(spec, *plan);
  }
  create({name, id, last_plan_->second, hash}, deadline, std::move(done));
}

void Names::create(cluster::NewFilter filter, Instant deadline, Callback<BindingPtr> done) {
  while (filter.request == FilterId{}) filter.request = FilterId{scheduler_.random()};
  catalog_.create(filter, deadline, remembering(filter.name, std::move(done)));
}

void Names::clear(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done) {
  doubt({name, id});
  catalog_.clear(name, id, deadline, std::move(done));
}

void Names::drop(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done) {
  doubt({name, id});
  catalog_.drop(name, id, deadline, std::move(done));
}

void Names::rename(const cluster::Renaming& renaming, Instant deadline, Callback<Ok> done) {
  doubt({renaming.from, renaming.id});
  catalog_.rename(renaming, deadline, std::move(done));
}

void Names::amend(const std::string& name, FilterId id, cluster::Catalog::Amend change,
                  Instant deadline, Callback<Ok> done, cluster::Revision revision) {
  const auto amended = [=, this](const Status& status) {
    // Not doubt(), after which the reaper would not know of it until the store's hint came.
    find_fresh(name, deadline, [=](const Result<BindingPtr>&) { done(status); });
  };
  catalog_.amend(name, id, std::move(change), deadline, amended, revision);
}

void Names::expire(const std::string& name, FilterId id, cluster::Lifetime lifetime,
                   Instant deadline, Callback<Ok> done, cluster::Revision revision) {
  if (lifetime && (lifetime->count() < 0 || *lifetime > limits::kDuration)) {
    return done(Error(ErrorCode::kInvalid, "invalid expire time: the most is a century"));
  }
  const auto set = [lifetime](cluster::Binding& binding, WallTime now) {
    binding.expires_at = lifetime ? std::optional(now + *lifetime) : std::nullopt;
  };
  amend(name, id, set, deadline, std::move(done), revision);
}

Callback<BindingPtr> Names::remembering(const std::string& name, Callback<BindingPtr> done) {
  return [this, name, done = std::move(done)](const Result<BindingPtr>& found) {
    if (found.ok()) directory_.remember(name, *found);
    done(found.ok() && !*found ? cluster::no_such_filter(name) : found);
  };
}

}  // namespace bloomgrid::router
