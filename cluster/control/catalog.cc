#include "cluster/control/catalog.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include "cluster/control/catalog_change.h"
#include "cluster/control/records.h"
#include "common/base/gather.h"
#include "common/base/units.h"

namespace bloomgrid::cluster {
namespace {

BindingPtr decode(const Entry& entry) {
  return std::make_shared<const StoredBinding>(
      StoredBinding{decode_binding(entry.value), entry.revision});
}

// An id is never bound twice, for nodes do not open a filter that they have dropped, and a late
// order to drop it may be on its way. So each attempt draws its own, and half of it recalls the
// request.
FilterId draw_id(FilterId request, Scheduler& chance) {
  return FilterId{raw(request) << 32 | (1 + chance.random() % 0xffffffff)};
}

// For a call that expected another filter than `found`.
Error unexpected(std::string_view name, const BindingPtr& found) {
  return found ? replaced_meanwhile(name) : no_such_filter(name);
}

Error changed_since(std::string_view name) {
  return {ErrorCode::kStale, describe_filter(name) + " has changed meanwhile"};
}

auto is_bound_to(FilterId id) {
  return [id](const BindingPtr& bound) { return bound && bound->id == id; };
}

Callback<BindingPtr> dropping_value(const Callback<Ok>& done) {
  return or_fail<BindingPtr>(done, [done](const BindingPtr&) { done(Ok{}); });
}

}  // namespace

void read_binding(Store& store, const std::string& name, Callback<BindingPtr> done) {
  store.get(kFiltersPrefix + name, [done = std::move(done)](Result<std::optional<Entry>> entry) {
    done(attempt([&] { return *entry ? decode(**entry) : nullptr; }));
  });
}

void read_bindings(Store& store, Callback<std::vector<BindingPtr>> done) {
  store.list(kFiltersPrefix, [done = std::move(done)](Result<std::vector<Entry>> entries) {
    done(attempt([&] {
      std::vector<BindingPtr> bindings;
      for (const Entry& entry : *entries) bindings.push_back(decode(entry));
      return bindings;
    }));
  });
}

Transaction rebind(const std::string& name, Revision replaced, const std::optional<Binding>& next) {
  const std::string key = kFiltersPrefix + name;
  Transaction change{{{key, replaced}}, {{key}, {kPendingPrefix + name}}};
  if (next) change.writes[0].value = encode(*next);
  // The controller looks in on these until they are over, which for a staged one may be by expiry.
  if (next && (next->pending || next->staged())) {
    change.writes[1].value = "";
  } else {
    change.writes.push_back({kCatalogKey, ""});
  }
  return change;
}

std::string describe_filter(std::string_view name) {
  return name.starts_with(kStagedPrefix) ? "the new filter" : "the filter " + quote(name);
}

Error no_such_filter(std::string_view name) {
  return {ErrorCode::kNotFound, "there is no filter named " + quote(name)};
}

Error replaced_meanwhile(std::string_view name) {
  return {ErrorCode::kUnavailable, describe_filter(name) + " was cleared or replaced meanwhile"};
}

Error name_taken(std::string_view name) {
  return {ErrorCode::kExists, "a filter named " + quote(name) + " exists already"};
}

bool made_for(FilterId request, const Binding& binding) {
  return (raw(binding.id) ^ raw(request) << 32) >> 32 == 0;
}

Error name_too_long() {
  return {ErrorCode::kInvalid,
          fmt::format("a filter's name may have at most {} bytes", limits::kNameBytes)};
}

Error not_initialised() {
  return {ErrorCode::kUnavailable,
          "the cluster is not initialised, or etcd has lost it or gone back in time: see "
          "\"bloomgrid cluster status\""};
}

void Catalog::resolve(const std::string& name, Instant deadline, Callback<BindingPtr> done) {
  const Change::Intent nothing{[](const BindingPtr&) { return false; }};
  std::make_shared<Change>(*this, name, nothing)->run(deadline, std::move(done));
}

void Catalog::create(const NewFilter& filter, Instant deadline, Callback<BindingPtr> done) {
  if (filter.name.size() > limits::kNameBytes) return done(name_too_long());
  const Result<Hashing> sound = attempt([&] { return choose_hashing(filter.hash, 0); });
  if (!sound.ok()) return done(sound.error());
  const auto next = [=, this](const BindingPtr&, const Change::View& view) {
    Binding binding{.name = filter.name,
                    .id = draw_id(filter.request, scheduler_),
                    .plan = filter.plan,
                    .hashing = choose_hashing(filter.hash, view.map->seed),
                    .pending = true,
                    .loading = filter.loading};
    if (filter.lifetime) binding.expires_at = view.latest + *filter.lifetime;
    return binding;
  };
  const auto created = [=](const BindingPtr& bound) {
    made_for(filter.request, *bound) ? done(bound) : done(name_taken(filter.name));
  };
  std::make_shared<Change>(*this, filter.name, Change::Intent{std::logical_not(), next})
      ->run(deadline, or_fail<BindingPtr>(done, created));
}

void Catalog::clear(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done) {
  // The fresh id starts at the same slot, so each node needs just the memory that it frees.
  const FilterId fresh{(scheduler_.random() | kSlots) / kSlots * kSlots + raw(id) % kSlots};
  const auto next = [fresh](const BindingPtr& bound, const Change::View&) {
    Binding cleared = bound->dropping();
    cleared.id = fresh;
    cleared.expires_at = bound->expires_at;
    return cleared;
  };
  std::make_shared<Change>(*this, name, Change::Intent{is_bound_to(id), next})
      ->run(deadline, dropping_value(done));
}

void Catalog::drop(const std::string& name, FilterId id, Instant deadline, Callback<Ok> done) {
  const auto next = [](const BindingPtr& bound, const Change::View&) { return bound->dropping(); };
  std::make_shared<Change>(*this, name, Change::Intent{is_bound_to(id), next})
      ->run(deadline, dropping_value(done));
}

void Catalog::amend(const std::string& name, FilterId id, Amend change, Instant deadline,
                    Callback<Ok> done, Revision revision) {
  const auto applies = [=](const BindingPtr& bound) {
    return is_bound_to(id)(bound) && (revision == 0 || bound->revision == revision);
  };
  const auto wanted = std::make_shared<std::string>();
  const auto next = [wanted, change = std::move(change)](const BindingPtr& bound,
                                                         const Change::View& view) {
    Binding amended = *bound;
    change(amended, view.latest);
    *wanted = encode(amended);
    return amended;
  };
  const auto check = [=](const BindingPtr& bound) {
    if (!is_bound_to(id)(bound)) return done(unexpected(name, bound));
    revision == 0 || encode(*bound) == *wanted ? done(Ok{}) : done(changed_since(name));
  };
  std::make_shared<Change>(*this, name, Change::Intent{applies, next})
      ->run(deadline, or_fail<BindingPtr>(done, check));
}

void Catalog::rename(const Renaming& renaming, Instant deadline, Callback<Ok> done) {
  if (renaming.to.size() > limits::kNameBytes) return done(name_too_long());
  const auto found = [=, this](const BindingPtr& source) {
    const bool stays = renaming.from == renaming.to;
    if (!is_bound_to(renaming.id)(source)) {
      // An earlier attempt may have done it.
      return resolve(
          renaming.to, deadline, or_fail<BindingPtr>(done, [=](const BindingPtr& target) {
            is_bound_to(renaming.id)(target) ? done(Ok{}) : done(unexpected(renaming.from, source));
          }));
    }
    if (renaming.revision != 0 && source->revision != renaming.revision)
      return done(changed_since(renaming.from));
    if (!stays && renaming.ends_loading && !source->staged())
      return done(name_taken(renaming.from));
    if (stays && !(renaming.ends_loading && source->loading)) return done(Ok{});
    move(source, renaming, deadline, done);
  };
  resolve(renaming.from, deadline, or_fail<BindingPtr>(done, found));
}

// One commit makes both names pending.
void Catalog::move(const BindingPtr& source, const Renaming& renaming, Instant deadline,
                   const Callback<Ok>& done) {
  Binding moved = *source;
  moved.name = renaming.to;
  moved.pending = true;
  ++moved.version;
  if (renaming.ends_loading && moved.staged()) moved.expires_at.reset();
  if (renaming.ends_loading) moved.loading.reset();

  const auto applies = [=](const BindingPtr& target) {
    if (target && target->id == moved.id) return target->version < moved.version;
    return !target ||
           (renaming.replace && target->id == renaming.replace_only.value_or(target->id));
  };
  const auto next = [=](const BindingPtr& target, const Change::View& view) {
    Binding binding = moved;
    if (target && target->id != moved.id) binding.retiring = {target->as_retiring()};
    if (renaming.lifetime) binding.expires_at = view.latest + *renaming.lifetime;
    return binding;
  };
  const Binding vacated{
      .name = source->name, .plan = source->plan, .pending = true, .renamed_to = moved.name};
  Transaction along = rebind(source->name, source->revision, vacated);
  if (source->name == moved.name) along.writes.clear();

  const auto ended = [=, this](const Result<BindingPtr>& target) {
    if (target.is(ErrorCode::kStale)) return rename(renaming, deadline, done);
    if (!target.ok()) return done(target.error());
    if (!is_bound_to(moved.id)(*target))
      return done(renaming.replace ? replaced_meanwhile(moved.name) : name_taken(moved.name));
    // Whoever next meets the old name would finish it too.
    resolve(source->name, deadline, [done](const Result<BindingPtr>&) { done(Ok{}); });
  };
  std::make_shared<Change>(*this, moved.name, Change::Intent{applies, next, along})
      ->run(deadline, ended);
}

}  // namespace bloomgrid::cluster
