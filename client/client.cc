#include <bloomgrid/client.h>

#include <atomic>
#include <random>

#include "client/blocking_call.h"
#include "common/base/units.h"
#include "common/filter/digest.h"
#include "schema/router_convert.h"

namespace bloomgrid {

struct client::Handle {
  Handle(std::shared_ptr<Session> through, std::string_view filter, std::uint64_t hash_seed)
      : session(std::move(through)), name(filter), seed(hash_seed) {}

  const std::shared_ptr<Session> session;
  const std::string name;
  std::atomic<std::uint64_t> seed;
};

namespace {

using client::call_and_wait;
using client::Handle;
using client::kReadNothing;
using client::Session;
using Router = wire::Router::Client;

struct FilterRef {
  std::uint64_t id = 0;
  std::uint64_t seed = 0;
};

constexpr auto kReadRef = [](auto& response) {
  return FilterRef{response.getFilter().getId(), response.getFilter().getSeed()};
};

template <typename Request>
Request named(Request request, std::string_view name) {
  request.setName(wire::pack(name));
  return request;
}

FilterRef open_filter(Session& session, std::string_view name, bool fresh) {
  const auto fill = [&](Router& router) {
    auto request = named(router.openRequest(), name);
    request.setFresh(fresh);
    return request;
  };
  return call_and_wait<FilterRef>(session, fill, kReadRef);
}

enum class Operation { kAdd, kCheck };

std::optional<Error> check_limits(std::span<const std::string_view> keys) {
  if (keys.size() > limits::kKeysPerCall) {
    return Error(ErrorCode::kInvalid,
                 "a call may have at most " + format_count(limits::kKeysPerCall) + " keys");
  }
  if (std::ranges::any_of(keys, [](auto key) { return key.size() > limits::kKeyBytes; })) {
    return Error(ErrorCode::kInvalid, "a key may have at most " + format_bytes(limits::kKeyBytes));
  }
  return std::nullopt;
}

std::future<Answers> send_keys(const Handle& filter, Operation operation,
                               std::span<const std::string_view> keys) {
  const auto promise = std::make_shared<std::promise<Answers>>();
  std::future<Answers> future = promise->get_future();
  const auto done = [promise, count = keys.size()](Result<Answers> result) {
    promise->set_value(result.ok() ? std::move(*result)
                                   : Answers{std::vector(count, Answer::kFailed), result.error()});
  };
  if (const std::optional<Error> refusal = check_limits(keys)) {
    done(*refusal);
    return future;
  }

  const std::uint64_t seed = filter.seed;
  const auto digests = std::make_shared<std::vector<Digest>>(keys.size());
  hash_keys(keys, seed, *digests);
  const auto fill = [=, name = filter.name](Router& router) {
    const capnp::MessageSize size{digests->size() + name.size() / 8 + 16, 0};
    auto request = named(
        operation == Operation::kAdd ? router.addRequest(size) : router.checkRequest(size), name);
    request.setSeed(seed);
    request.setDigests(wire::pack(*digests));
    return request;
  };
  const auto read = [count = keys.size()](auto& response, bool resent) {
    Answers answers = wire::read(response, count);
    if (answers.error && answers.error->code() == ErrorCode::kOverloaded)
      throw Error(*answers.error);
    if (resent) std::ranges::replace(answers.keys, Answer::kSeen, Answer::kStored);
    return answers;
  };
  filter.session->call<Answers>(fill, read, done);
  return future;
}

Answer send_key(Handle& filter, Operation operation, std::string_view key) {
  Answers answers = send_keys(filter, operation, {&key, 1}).get();
  if (answers.error && answers.error->code() == ErrorCode::kStale) {
    filter.seed = open_filter(*filter.session, filter.name, true).seed;
    answers = send_keys(filter, operation, {&key, 1}).get();
  }
  if (answers.error) throw Error(*answers.error);
  return answers.keys.front();
}

void retire(const Handle& filter, decltype(&Router::clearRequest) make_request) {
  const FilterRef now = open_filter(*filter.session, filter.name, true);
  const auto fill = [&](Router& router) {
    auto request = named((router.*make_request)(nullptr), filter.name);
    request.setId(now.id);
    return request;
  };
  call_and_wait<Ok>(*filter.session, fill, kReadNothing);
}

}  // namespace

Answer Filter::add(std::string_view key) const { return send_key(*handle_, Operation::kAdd, key); }

bool Filter::contains(std::string_view key) const {
  return send_key(*handle_, Operation::kCheck, key) != Answer::kAbsent;
}

std::future<Answers> Filter::add_batch(std::span<const std::string_view> keys) const {
  return send_keys(*handle_, Operation::kAdd, keys);
}

std::future<Answers> Filter::contains_batch(std::span<const std::string_view> keys) const {
  return send_keys(*handle_, Operation::kCheck, keys);
}

FilterInfo Filter::info() const {
  return call_and_wait<FilterInfo>(
      *handle_->session, [&](Router& router) { return named(router.infoRequest(), handle_->name); },
      [](auto& response) { return wire::read(response.getInfo()); });
}

void Filter::clear() const { retire(*handle_, &Router::clearRequest); }

void Filter::drop() const { retire(*handle_, &Router::dropRequest); }

Client::Client(ClientOptions options) : session_(std::make_shared<Session>(options)) {}

Filter Client::create(std::string_view name, const FilterSpec& spec) const {
  std::random_device entropy;
  const std::uint64_t id = std::uniform_int_distribution<std::uint64_t>(1)(entropy);
  const auto fill = [&](Router& router) {
    auto request = named(router.createRequest(), name);
    request.setId(id);
    wire::write(request.initSpec(), spec);
    return request;
  };
  const auto made = call_and_wait<FilterRef>(*session_, fill, kReadRef);
  return Filter(std::make_shared<Handle>(session_, name, made.seed));
}

Filter Client::open(std::string_view name) const {
  return Filter(std::make_shared<Handle>(session_, name, open_filter(*session_, name, false).seed));
}

std::vector<FilterInfo> Client::list() const {
  return call_and_wait<std::vector<FilterInfo>>(
      *session_, [](Router& router) { return router.listRequest(); },
      [](auto& response) {
        return wire::read_each(response.getFilters(), [](auto info) { return wire::read(info); });
      });
}

}  // namespace bloomgrid
