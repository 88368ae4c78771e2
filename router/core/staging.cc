#include "router/core/staging.h"

#include <fmt/core.h>

#include "common/base/gather.h"

namespace bloomgrid::router {
namespace {

// It outlasts a failover, and is renewed once a sixth of it has passed.
constexpr std::chrono::milliseconds kLease = std::chrono::seconds(30);

Error given_up() {
  return {ErrorCode::kUnavailable,
          "the half-built filter was given up, after nothing had come for 30 seconds"};
}

// The staged filter is the only one that can be missing.
Callback<Ok> unless_given_up(Callback<Ok> done) {
  return [done = std::move(done)](const Status& status) {
    status.is(ErrorCode::kNotFound) ? done(given_up()) : done(status);
  };
}

}  // namespace

void Staging::begin(FilterId request, const FilterPlan& plan, const Hashing& hashing,
                    const Destination& to, Instant deadline, Callback<BindingPtr> done) {
  const cluster::NewFilter filter{
      .name = fmt::format("{}{:016x}", cluster::kStagedPrefix, raw(request)),
      .request = request,
      .plan = plan,
      .hash = {hashing.function, hashing.seed, hashing.name},
      .loading = cluster::Loading{.staged = true},
      .lifetime = kLease};
  names_.find_fresh(to.name, deadline, [=, this](const Result<BindingPtr>& taken) {
    if (taken.ok() ? cluster::made_for(request, **taken) : !taken.is(ErrorCode::kNotFound))
      return done(taken);
    if (taken.ok() && !to.replace) return done(cluster::name_taken(to.name));
    names_.create(filter, deadline, done);
  });
}

void Staging::write(const std::string& name, std::optional<Extent> extent, Instant deadline,
                    Callback<Ok> done) {
  auto found = [=, this, extent = std::move(extent)](const BindingPtr& filter) mutable {
    Gather steps;
    if (filter->time_left(scheduler_.wall_time()) < kLease * 5 / 6)
      names_.expire(name, filter->id, kLease, deadline, steps.branch<Ok>());
    if (extent) extents_.write(*filter, std::move(*extent), deadline, steps.branch<Ok>());
    steps.finish(unless_given_up(done));
  };
  find(name, deadline, or_fail<BindingPtr>(done, std::move(found)));
}

void Staging::publish(const std::string& name, FilterId id, const Destination& to, Instant deadline,
                      Callback<Ok> done) {
  if (name == to.name) return done(cluster::name_taken(name));
  names_.rename({name, id, to.name, to.replace, true, to.lifetime, to.replace_only}, deadline,
                unless_given_up(std::move(done)));
}

void Staging::discard(const std::string& name, Instant deadline, Callback<Ok> done) {
  find(name, deadline, or_fail<BindingPtr>(done, [=, this](const BindingPtr& filter) {
         names_.drop(name, filter->id, deadline, done);
       }));
}

void Staging::find(const std::string& name, Instant deadline, Callback<BindingPtr> done) {
  names_.find_fresh(name, deadline, [done = std::move(done)](const Result<BindingPtr>& found) {
    if (found.ok() ? (*found)->staged() : !found.is(ErrorCode::kNotFound)) return done(found);
    done(given_up());
  });
}

}  // namespace bloomgrid::router
