#pragma once

#include <bloomgrid/client.h>

#include <array>
#include <mutex>

#include "client/session.h"
#include "common/filter/digest.h"

namespace bloomgrid::client {

enum class Operation { kAdd, kCheck };

// The keys of one filter on their way to a router: hashed as the filter does now, and sent in
// batches. It holds no share in the session, so the session's thread may be the last to hold it.
// Thread-safe.
class KeyChannel : public std::enable_shared_from_this<KeyChannel> {
 public:
  KeyChannel(Session& session, std::string_view name, FilterOptions options)
      : session_(session), name_(name), options_(std::move(options)) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const FilterOptions& options() const { return options_; }
  // Saves the first batch from having to ask.
  void learn(const Hashing& hashing);

  // While calls are under way, small batches wait for one to end, and then travel together.
  void send_batch(Operation operation, KeyList keys, Filter::BatchCallback done);
  // Joins the keys that are waiting for the session's thread; no timer is waited for.
  void send_key(Operation operation, std::string_view key, Filter::KeyCallback done);

 private:
  using HashingPtr = std::shared_ptr<const Hashing>;
  // What a caller gave.
  struct Part {
    KeyList keys;
    Filter::BatchCallback done;
  };
  // The keys of one call.
  struct Batch {
    Operation operation{};
    Instant deadline;
    std::vector<Part> parts;
    std::size_t size = 0;
    HashingPtr hashed_by;
    std::vector<Digest> digests;
    bool resent = false;  // an earlier attempt may have been applied
  };
  using BatchPtr = std::shared_ptr<Batch>;
  // Of one operation.
  struct Lane {
    std::size_t calls = 0;  // under way
    BatchPtr held;
  };
  struct Singles {
    KeyList keys;
    std::vector<Filter::KeyCallback> callbacks;
    Instant deadline;
  };

  [[nodiscard]] HashingPtr hashing() const;
  void forget(const HashingPtr& hashing);
  // Throws kInvalid if this program lacks the filter's function.
  void hash(Batch& batch, const HashingPtr& hashing) const;

  [[nodiscard]] BatchPtr prepare(Operation operation, Part part, Instant deadline) const;
  void enqueue(BatchPtr batch);
  // With the mutex held.
  void release(Lane& lane);

  // These run on the session's thread.
  void flush(Operation operation);
  void dispatch(const BatchPtr& batch);
  void ask_hashing(Instant deadline);
  void conclude(const BatchPtr& batch, Result<Answers> result);
  void finish(Batch& batch, Result<Answers> result);
  void deliver(Part& part, Operation operation, Answers answers) const;

  Session& session_;
  const std::string name_;
  const FilterOptions options_;
  mutable std::mutex mutex_;
  HashingPtr hashing_;
  std::array<std::vector<Singles>, 2> singles_;  // by operation
  std::array<Lane, 2> lanes_;                    // likewise
  // On the session's thread only.
  std::vector<BatchPtr> awaiting_hashing_;
};

}  // namespace bloomgrid::client
