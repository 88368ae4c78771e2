#include "router/core/unions.h"

#include <fmt/core.h>

#include "common/base/gather.h"
#include "common/filter/union.h"

namespace bloomgrid::router {
namespace {

// Of all the unions under way on a loop, which keep an extent of each in memory.
constexpr std::size_t kMostSources = 64;

}  // namespace

// Reads the same extent of each source, has it visited, and goes on to the next.
class Unions::Walk : public std::enable_shared_from_this<Walk> {
 public:
  // Calls `go_on` with the id to read next. May throw Error instead.
  using Visit = std::function<void(std::span<const Extent> parts, const Callback<ExtentId>& go_on)>;

  Walk(Unions& unions, Sources sources, Duration patience, Visit visit, Callback<Ok> done)
      : unions_(unions),
        sources_(std::move(sources)),
        patience_(patience),
        visit_(std::move(visit)),
        done_(std::move(done)),
        parts_(sources_.size()) {}

  void read(ExtentId id) {
    if (id.ends(sources_.front()->plan)) return done_(Ok{});
    Gather reads;
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      unions_.extents_.read(
          *sources_[i], id, unions_.scheduler_.now() + patience_,
          reads.branch<Extent>([this, i](Extent part) { parts_[i] = std::move(part); }));
    }
    reads.finish(or_catch<Ok>(done_, [self = shared_from_this()](Ok) {
      self->visit_(self->parts_,
                   or_fail<ExtentId>(self->done_, [self](ExtentId next) { self->read(next); }));
    }));
  }

 private:
  Unions& unions_;
  const Sources sources_;
  const Duration patience_;
  const Visit visit_;
  const Callback<Ok> done_;
  std::vector<Extent> parts_;
};

template <typename T, typename Use>
void Unions::use_sources(const std::vector<std::string>& names, Duration patience,
                         const Callback<T>& done, Use use) {
  const std::size_t count = names.size();
  if (count == 0 || count > kMostSources) {
    return done(Error(ErrorCode::kInvalid,
                      fmt::format("a union takes from 1 to {} filters", kMostSources)));
  }
  if (sources_in_use_ + count > kMostSources)
    return done(Error(ErrorCode::kOverloaded, "too many unions are under way"));
  sources_in_use_ += count;
  const Callback<T> ended = [=, this](Result<T> result) {
    sources_in_use_ -= count;
    done(std::move(result));
  };
  find_alike(names, patience,
             or_fail<Sources>(ended, [=](const Sources& filters) { use(filters, ended); }));
}

void Unions::merge(FilterId request, const std::vector<std::string>& sources, const Destination& to,
                   Duration patience, const Callback<Ok>& done) {
  if (std::ranges::count(sources, to.name) > 0) {
    return done(Error(ErrorCode::kInvalid,
                      "the new filter cannot replace one of its sources, whose keys from meanwhile "
                      "would be lost: "
                      "make it under another name, and rename it"));
  }
  while (request == FilterId{}) request = FilterId{scheduler_.random()};
  use_sources(
      sources, patience, done, [=, this](const Sources& filters, const Callback<Ok>& ended) {
        staging_.begin(request, filters.front()->plan, filters.front()->hashing, to,
                       scheduler_.now() + patience,
                       or_fail<BindingPtr>(ended, [=, this](const BindingPtr& made) {
                         made->staged() ? fill(made, filters, to, patience, ended) : ended(Ok{});
                       }));
      });
}

void Unions::fill(const BindingPtr& staged, const Sources& sources, const Destination& to,
                  Duration patience, const Callback<Ok>& done) {
  const auto write = [=, this, all = std::make_shared<Union>(staged->plan)](
                         std::span<const Extent> parts, const Callback<ExtentId>& go_on) {
    Extent joined = all->join(parts);
    all->check_rate();
    const auto written = or_fail<Ok>(go_on, [go_on, next = joined.next](Ok) { go_on(next); });
    staging_.write(staged->name, joined.matters() ? std::optional(std::move(joined)) : std::nullopt,
                   scheduler_.now() + patience, written);
  };
  const Callback<Ok> discard_on_failure = [=, this](const Status& status) {
    if (status.ok()) return done(status);
    staging_.discard(staged->name, scheduler_.now() + patience,
                     [=](const Status&) { done(status); });
  };
  const auto publish = [=, this](Ok) {
    Destination last = to;
    if (sources.size() == 1) last.lifetime = sources.front()->time_left(scheduler_.wall_time());
    staging_.publish(staged->name, staged->id, last, scheduler_.now() + patience,
                     discard_on_failure);
  };
  std::make_shared<Walk>(*this, sources, patience, write, or_fail<Ok>(discard_on_failure, publish))
      ->read({});
}

void Unions::overlap(const std::string& first, const std::string& second, Duration patience,
                     const Callback<Overlap>& done) {
  const auto found = [=, this](const Sources& filters, const Callback<Overlap>& ended) {
    const auto tallies = std::make_shared<std::vector<Union>>(3, Union(filters.front()->plan));
    const auto count = [tallies](std::span<const Extent> parts, const Callback<ExtentId>& go_on) {
      if (parts[0].id.layer > 0 || parts[0].id.generation > 0) {
        throw Error(ErrorCode::kInvalid,
                    "shared keys cannot be estimated for filters that have grown or have a window, "
                    "where one key may lie in different places");
      }
      (*tallies)[0].join(parts.first(1));
      (*tallies)[1].join(parts.last(1));
      go_on((*tallies)[2].join(parts).next);
    };
    const auto sum_up = [=](Ok) {
      const double one = (*tallies)[0].estimated_keys();
      const double other = (*tallies)[1].estimated_keys();
      ended(Overlap{
          one, other,
          std::clamp(one + other - (*tallies)[2].estimated_keys(), 0.0, std::min(one, other))});
    };
    std::make_shared<Walk>(*this, filters, patience, count, or_fail<Ok>(ended, sum_up))->read({});
  };
  use_sources({first, second}, patience, done, found);
}

void Unions::find_alike(const std::vector<std::string>& names, Duration patience,
                        Callback<Sources> done) {
  const auto filters = std::make_shared<Sources>(names.size());
  Gather reads;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names_.find_fresh(
        names[i], scheduler_.now() + patience,
        reads.branch<BindingPtr>([filters, i](BindingPtr it) { (*filters)[i] = std::move(it); }));
  }
  reads.finish(or_fail<Ok>(done, [=](Ok) {
    done(attempt([&] {
      const cluster::Binding& first = *filters->front();
      for (const BindingPtr& other : *filters)
        check_alike(first.plan, first.hashing, other->plan, other->hashing);
      return *filters;
    }));
  }));
}

}  // namespace bloomgrid::router
