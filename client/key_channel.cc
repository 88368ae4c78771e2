#include "client/key_channel.h"

#include "common/base/units.h"
#include "schema/router_convert.h"

namespace bloomgrid::client {
namespace {

using Router = wire::Router::Client;

constexpr std::size_t kMostSinglesInBatch = 65'536;
// A call costs about as much as a thousand keys do, so past these nothing is gained by waiting.
constexpr std::size_t kCallsBeforeHolding = 2;
constexpr std::size_t kMostHeldKeys = 16'000;

std::optional<Error> check_limits(const KeyList& keys) {
  if (keys.size() > limits::kKeysPerCall) {
    return Error(ErrorCode::kInvalid,
                 "a call may have at most " + format_count(limits::kKeysPerCall) + " keys");
  }
  for (std::size_t i = 0; keys.byte_count() > limits::kKeyBytes && i < keys.size(); ++i) {
    if (keys[i].size() <= limits::kKeyBytes) continue;
    return Error(ErrorCode::kInvalid, "a key may have at most " + format_bytes(limits::kKeyBytes));
  }
  return std::nullopt;
}

}  // namespace

void KeyChannel::learn(const Hashing& hashing) {
  const std::lock_guard lock(mutex_);
  hashing_ = std::make_shared<const Hashing>(hashing);
}

void KeyChannel::forget(const HashingPtr& hashing) {
  const std::lock_guard lock(mutex_);
  if (hashing_ == hashing) hashing_ = nullptr;
}

KeyChannel::HashingPtr KeyChannel::hashing() const {
  const std::lock_guard lock(mutex_);
  return hashing_;
}

void KeyChannel::hash(Batch& batch, const HashingPtr& hashing) const {
  const std::optional<CustomHash>& custom = options_.custom_hash;
  const bool wants_custom = hashing->function == HashFunction::kCustom;
  if (wants_custom && (!custom || custom->name != hashing->name)) throw needs_custom_hash(*hashing);
  if (custom && !wants_custom) {
    throw Error(ErrorCode::kInvalid, "the filter " + quote(name_) +
                                         " was not made with the hash function " +
                                         quote(custom->name));
  }
  batch.digests.resize(batch.size);
  std::array<std::string_view, 256> views;
  Digest* next = batch.digests.data();
  for (const auto& [keys, done] : batch.parts) {
    for (std::size_t first = 0; first < keys.size(); first += views.size()) {
      const std::size_t count = std::min(views.size(), keys.size() - first);
      const std::span digests(std::exchange(next, next + count), count);
      for (std::size_t i = 0; i < count; ++i) views[i] = keys[first + i];
      if (!custom) hash_keys(std::span(views).first(count), *hashing, digests);
      for (std::size_t i = 0; custom && i < count; ++i) {
        digests[i] = digest_of_custom_hash(custom->function(views[i]), hashing->seed);
      }
    }
  }
  batch.hashed_by = hashing;
}

void KeyChannel::send_batch(Operation operation, KeyList keys, Filter::BatchCallback done) {
  if (const std::optional<Error> error = check_limits(keys)) {
    return session_.post([done = std::move(done), error, size = keys.size()] {
      done({std::vector(size, Answer::kFailed), error});
    });
  }
  enqueue(prepare(operation, {std::move(keys), std::move(done)}, session_.deadline()));
}

KeyChannel::BatchPtr KeyChannel::prepare(Operation operation, Part part, Instant deadline) const {
  auto batch = std::make_shared<Batch>(
      Batch{.operation = operation, .deadline = deadline, .size = part.keys.size()});
  batch->parts.push_back(std::move(part));
  // Hashing here spreads that work over the callers' threads. If it fails, dispatch() says why.
  if (const HashingPtr known = hashing()) {
    std::ignore = attempt([&] {
      hash(*batch, known);
      return Ok{};
    });
  }
  return batch;
}

void KeyChannel::enqueue(BatchPtr batch) {
  const std::lock_guard lock(mutex_);
  Lane& lane = lanes_[static_cast<std::size_t>(batch->operation)];
  if (lane.held && (lane.held->hashed_by != batch->hashed_by || batch->size >= kMostHeldKeys))
    release(lane);
  if (lane.held) {
    lane.held->parts.push_back(std::move(batch->parts.front()));
    lane.held->size += batch->size;
    lane.held->digests.insert(lane.held->digests.end(), batch->digests.begin(),
                              batch->digests.end());
  } else {
    lane.held = std::move(batch);
  }
  if (lane.calls < kCallsBeforeHolding || lane.held->size >= kMostHeldKeys) release(lane);
}

void KeyChannel::release(Lane& lane) {
  ++lane.calls;
  session_.post(
      [self = shared_from_this(), batch = std::move(lane.held)] { self->dispatch(batch); });
}

void KeyChannel::send_key(Operation operation, std::string_view key, Filter::KeyCallback done) {
  if (key.size() > limits::kKeyBytes) {  // alone, so that it fails no other key
    return send_batch(operation, {key},
                      [done](const Answers& it) { done(Answer::kFailed, &*it.error); });
  }
  std::unique_lock lock(mutex_);
  std::vector<Singles>& waiting = singles_[static_cast<std::size_t>(operation)];
  const bool first = waiting.empty();
  if (first || waiting.back().keys.size() == kMostSinglesInBatch)
    waiting.push_back({.deadline = session_.deadline()});
  waiting.back().keys.push_back(key);
  waiting.back().callbacks.push_back(std::move(done));
  lock.unlock();
  if (first) session_.post([self = shared_from_this(), operation] { self->flush(operation); });
}

void KeyChannel::flush(Operation operation) {
  std::unique_lock lock(mutex_);
  std::vector<Singles> waiting = std::exchange(singles_[static_cast<std::size_t>(operation)], {});
  lock.unlock();
  for (Singles& singles : waiting) {
    auto done = [callbacks = std::move(singles.callbacks)](const Answers& answers) {
      for (std::size_t i = 0; i < callbacks.size(); ++i) {
        callbacks[i](answers.keys[i],
                     answers.keys[i] == Answer::kFailed ? &*answers.error : nullptr);
      }
    };
    lock.lock();
    ++lanes_[static_cast<std::size_t>(operation)].calls;
    lock.unlock();
    dispatch(prepare(operation, {std::move(singles.keys), std::move(done)}, singles.deadline));
  }
}

void KeyChannel::dispatch(const BatchPtr& batch) {
  const HashingPtr known = hashing();
  if (!known || !awaiting_hashing_.empty()) {
    awaiting_hashing_.push_back(batch);
    if (awaiting_hashing_.size() == 1) ask_hashing(batch->deadline);
    return;
  }
  const Status hashed = attempt([&] {
    if (batch->hashed_by != known) hash(*batch, known);
    return Ok{};
  });
  if (!hashed.ok()) {
    // The filter may be replaced by one that suits, so the next batch asks again.
    forget(known);
    return finish(*batch, hashed.error());
  }

  const auto fill = [self = shared_from_this(), batch](Router& router) {
    const capnp::MessageSize size{batch->digests.size() + self->name_.size() / 8 + 64, 0};
    auto request =
        batch->operation == Operation::kAdd ? router.addRequest(size) : router.checkRequest(size);
    request.setName(wire::pack(self->name_));
    wire::write(request.initHashing(), *batch->hashed_by);
    request.setDigests(wire::pack(batch->digests));
    return request;
  };
  const auto read = [batch](auto& response, bool resent) {
    Answers answers = wire::read(response, batch->size);
    if (answers.error && answers.error->code() == ErrorCode::kOverloaded)
      throw Error(*answers.error);
    batch->resent |= resent;
    if (batch->resent) std::ranges::replace(answers.keys, Answer::kSeen, Answer::kStored);
    return answers;
  };
  session_.call<Answers>(batch->deadline, fill, read,
                         [self = shared_from_this(), batch](Result<Answers> result) {
                           self->conclude(batch, std::move(result));
                         });
}

void KeyChannel::ask_hashing(Instant deadline) {
  const auto fill = [name = name_](Router& router) {
    auto request = router.openRequest();
    request.setName(wire::pack(name));
    return request;
  };
  const auto read = [](auto& response, bool) {
    if (response.hasError()) throw wire::read(response.getError());
    return wire::read(response.getFilter().getHashing());
  };
  session_.call<Hashing>(deadline, fill, read,
                         [this, self = shared_from_this()](const Result<Hashing>& found) {
                           std::vector<BatchPtr> waiting = std::exchange(awaiting_hashing_, {});
                           if (found.ok()) {
                             learn(*found);
                           } else {
                             // The others have time left, or came after the answer.
                             finish(*waiting.front(), found.error());
                             waiting.erase(waiting.begin());
                           }
                           for (const BatchPtr& batch : waiting) dispatch(batch);
                         });
}

void KeyChannel::conclude(const BatchPtr& batch, Result<Answers> result) {
  const bool replaced = result.ok() && result->error && result->error->code() == ErrorCode::kStale;
  if (!replaced || session_.now() >= batch->deadline) return finish(*batch, std::move(result));
  // Whatever it had done, it did to a filter that is gone.
  forget(batch->hashed_by);
  dispatch(batch);
}

void KeyChannel::finish(Batch& batch, Result<Answers> result) {
  std::unique_lock lock(mutex_);
  Lane& lane = lanes_[static_cast<std::size_t>(batch.operation)];
  --lane.calls;
  if (lane.held) release(lane);
  lock.unlock();

  Answers all = result.ok() ? std::move(*result)
                            : Answers{std::vector(batch.size, Answer::kFailed), result.error()};
  if (batch.parts.size() == 1) return deliver(batch.parts.front(), batch.operation, std::move(all));
  for (std::span rest(all.keys); Part & part : batch.parts) {
    const std::span own =
        std::exchange(rest, rest.subspan(part.keys.size())).first(part.keys.size());
    const bool failed = all.error && std::ranges::count(own, Answer::kFailed) > 0;
    deliver(part, batch.operation, {{own.begin(), own.end()}, failed ? all.error : std::nullopt});
  }
}

void KeyChannel::deliver(Part& part, Operation operation, Answers answers) const {
  if (options_.fail_open && operation == Operation::kCheck && answers.error &&
      is_passing(answers.error->code())) {
    std::ranges::replace(answers.keys, Answer::kFailed, Answer::kMaybe);
    answers.error.reset();
  }
  std::exchange(part.done, nullptr)(std::move(answers));
}

}  // namespace bloomgrid::client
