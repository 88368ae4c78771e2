#include "router/core/extents.h"

#include "common/base/gather.h"

namespace bloomgrid::router {

void Extents::read(const cluster::Binding& filter, ExtentId id, Instant deadline,
                   Callback<Extent> done) {
  reads_.pass(std::move(done), [=, this](auto read) {
    submit(Operation::kLookup, filter, {.id = id}, deadline, std::move(read));
  });
}

void Extents::read(const std::string& name, FilterId filter, ExtentId id, Instant deadline,
                   Callback<Extent> done) {
  if (const BindingPtr known = names_.cached(name); known && known->id == filter)
    return read(*known, id, deadline, std::move(done));
  names_.find_fresh(name, deadline, or_fail<BindingPtr>(done, [=, this](const BindingPtr& found) {
                      found->id == filter ? read(*found, id, deadline, done)
                                          : done(cluster::replaced_meanwhile(name));
                    }));
}

void Extents::write(const cluster::Binding& filter, Extent extent, Instant deadline,
                    Callback<Ok> done) {
  submit(Operation::kAdd, filter, std::move(extent), deadline,
         or_fail<Extent>(done, [done](const Extent&) { done(Ok{}); }));
}

void Extents::submit(Operation operation, const cluster::Binding& filter, Extent extent,
                     Instant deadline, Callback<Extent> done) {
  try {
    validate(extent, filter.plan);
  } catch (const Error& error) {
    return done(error);
  }
  const Digest stand_in = digest_in(extent.id.partition, filter.plan.spec.partitions);
  const auto shared = std::make_shared<Extent>(std::move(extent));
  dispatcher_.submit(
      {operation, filter.name, filter.hashing, {stand_in}, deadline, nullptr, shared, filter.id},
      [=, done = std::move(done)](const Answers& answers) {
        if (answers.error) return done(*answers.error);
        // A node in this process may still refer to one that it has merged.
        done(operation == Operation::kLookup ? std::move(*shared) : Extent());
      });
}

}  // namespace bloomgrid::router
