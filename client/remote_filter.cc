#include "client/blocking_call.h"
#include "client/handle.h"
#include "schema/router_convert.h"

namespace bloomgrid {
namespace {

using client::call_and_wait;
using client::Handle;
using client::Opened;
using client::Operation;
using Router = wire::Router::Client;

template <typename Request>
Request named(Request request, const Handle& filter) {
  request.setName(wire::pack(filter.keys->name()));
  return request;
}

// Reads a FilterRef: its hashing goes to the handle, and the rest to the caller.
auto ref_reader(const Handle& filter) {
  return [keys = filter.keys](auto& response) {
    keys->learn(wire::read(response.getFilter().getHashing()));
    return Opened{response.getFilter().getId(), response.getFilter().getRevision()};
  };
}

Answer send_and_wait(const Handle& filter, Operation operation, const Key& key) {
  return filter.session->wait_for<Answer>([&](auto done) {
    filter.keys->send_key(operation, key.bytes(), [done](Answer answer, const Error* error) {
      done(error == nullptr ? Result<Answer>(answer) : *error);
    });
  });
}

std::future<Answers> send_for_future(const Handle& filter, Operation operation, KeyList keys) {
  const auto promise = std::make_shared<std::promise<Answers>>();
  std::future<Answers> future = promise->get_future();
  filter.keys->send_batch(operation, std::move(keys),
                          [promise](Answers answers) { promise->set_value(std::move(answers)); });
  return future;
}

FilterInfo describe(const Handle& filter, bool with_estimates) {
  const auto fill = [&](Router& router) {
    auto request = named(router.infoRequest(), filter);
    request.setWithEstimates(with_estimates);
    return request;
  };
  return call_and_wait<FilterInfo>(*filter.session, fill,
                                   [](auto& response) { return wire::read(response.getInfo()); });
}

// Sends the request that `make(router)` starts, about the filter that has the name now.
template <typename Make>
void change(const Handle& filter, Make make) {
  for (const Instant deadline = filter.session->deadline();;) {
    const Opened opened = filter.open(true);
    const auto fill = [&](Router& router) {
      auto request = named(make(router), filter);
      request.setId(opened.id);
      if constexpr (requires { request.setRevision(0); }) request.setRevision(opened.revision);
      return request;
    };
    try {
      call_and_wait<Ok>(*filter.session, fill, client::kReadNothing);
      return;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kStale || filter.session->now() >= deadline) throw;
    }
  }
}

void set_expiry(const Handle& filter, std::int64_t after_millis) {
  change(filter, [&](Router& router) {
    auto request = router.expireRequest();
    request.setAfterMillis(after_millis);
    return request;
  });
}

bool matches(const FilterInfo& found, FilterSpec spec, const HashSpec& hash) {
  if (spec.partitions == 0) spec.partitions = found.spec.partitions;
  const Hashing hashing{hash.function, hash.seed.value_or(found.hashing.seed), hash.name};
  return normalised(spec) == found.spec && hashing == found.hashing;
}

}  // namespace

void Handle::create(const FilterSpec& spec, const HashSpec& hash) const {
  const std::uint64_t id = new_request_id();
  const auto fill = [&](Router& router) {
    auto request = named(router.createRequest(), *this);
    request.setId(id);
    wire::write(request.initSpec(), spec);
    wire::write(request.initHash(), hash);
    return request;
  };
  call_and_wait<Opened>(*session, fill, ref_reader(*this));
}

Opened Handle::open(bool fresh) const {
  const auto fill = [&](Router& router) {
    auto request = named(router.openRequest(), *this);
    request.setFresh(fresh);
    return request;
  };
  return call_and_wait<Opened>(*session, fill, ref_reader(*this));
}

Initialised Filter::try_init(std::uint64_t expected_insertions, double false_probability) const {
  return try_init({.capacity = expected_insertions, .error_rate = false_probability});
}

Initialised Filter::try_init(const FilterSpec& spec, const HashSpec& hash) const {
  HashSpec wanted = hash;
  if (const auto& custom = handle_->keys->options().custom_hash)
    wanted = {HashFunction::kCustom, hash.seed, custom->name};
  // Looking first lets a service start while the store is away.
  Result<FilterInfo> found = attempt([&] { return counters(); });
  Status created = Error(ErrorCode::kExists, "");
  if (found.is(ErrorCode::kNotFound)) {
    created = attempt([&] {
      handle_->create(spec, wanted);
      return Ok{};
    });
    if (!created.ok() && !created.is(ErrorCode::kExists)) throw Error(created.error());
    found = counters();
  }
  return {created.ok(), matches(*found, spec, wanted), *found};
}

Added Filter::add(const Key& key) const { return {send_and_wait(*handle_, Operation::kAdd, key)}; }

bool Filter::contains(const Key& key) const {
  return send_and_wait(*handle_, Operation::kCheck, key) != Answer::kAbsent;
}

std::future<Answers> Filter::add_batch(KeyList keys) const {
  return send_for_future(*handle_, Operation::kAdd, std::move(keys));
}

std::future<Answers> Filter::contains_batch(KeyList keys) const {
  return send_for_future(*handle_, Operation::kCheck, std::move(keys));
}

void Filter::add(const Key& key, KeyCallback done) const {
  handle_->keys->send_key(Operation::kAdd, key.bytes(), std::move(done));
}

void Filter::contains(const Key& key, KeyCallback done) const {
  handle_->keys->send_key(Operation::kCheck, key.bytes(), std::move(done));
}

void Filter::add_batch(KeyList keys, BatchCallback done) const {
  handle_->keys->send_batch(Operation::kAdd, std::move(keys), std::move(done));
}

void Filter::contains_batch(KeyList keys, BatchCallback done) const {
  handle_->keys->send_batch(Operation::kCheck, std::move(keys), std::move(done));
}

FilterInfo Filter::counters() const { return describe(*handle_, false); }

FilterInfo Filter::info() const { return describe(*handle_, true); }

void Filter::clear() const {
  change(*handle_, [](Router& router) { return router.clearRequest(); });
}

void Filter::drop() const {
  change(*handle_, [](Router& router) { return router.dropRequest(); });
}

void Filter::rename(std::string_view to, Existing existing) const {
  change(*handle_, [&](Router& router) {
    auto request = router.renameRequest();
    request.setTo(wire::pack(to));
    request.setReplace(existing == Existing::kReplace);
    return request;
  });
}

void Filter::expire(std::chrono::milliseconds after) const {
  set_expiry(*handle_, std::max<std::int64_t>(after.count(), 0));
}

void Filter::persist() const { set_expiry(*handle_, -1); }

}  // namespace bloomgrid
