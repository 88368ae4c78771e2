#pragma once

#include <bloomgrid/answer.h>
#include <bloomgrid/filter_info.h>
#include <bloomgrid/key_list.h>
#include <bloomgrid/limits.h>

#include <chrono>
#include <functional>
#include <future>
#include <iosfwd>
#include <memory>

namespace bloomgrid {

namespace client {
struct Handle;
}

// What an add found. The key is durable either way.
struct Added {
  Answer answer = Answer::kFailed;

  // No other add of this key, anywhere, is told so.
  [[nodiscard]] bool is_new() const { return answer == Answer::kNew; }
  // A failover forced a resend, so the copy that it found may be its own.
  [[nodiscard]] bool is_unsure() const { return answer == Answer::kStored; }
  operator bool() const { return is_new(); }
  friend bool operator==(Added added, Answer other) { return added.answer == other; }
};

struct Initialised {
  bool created = false;
  bool matches = false;  // the filter has the parameters that were asked for
  FilterInfo filter;     // as it is, without estimates

  operator bool() const { return created; }
};

// What becomes of a filter whose name another is to take.
enum class Existing { kKeep, kReplace };

// Is called now and then with the share of a long job that is done.
using OnProgress = std::function<void(double)>;

// A filter in a cluster, by name. It stays right when someone else clears the filter or replaces
// it. Copies are cheap, and keep the connection open; calls still under way when the last goes, and
// the last Client too, fail.
class Filter {
 public:
  // Makes the filter unless it exists. Of many that call at once, one makes it and all can use it.
  Initialised try_init(std::uint64_t expected_insertions, double false_probability) const;
  Initialised try_init(const FilterSpec& spec, const HashSpec& hash = {}) const;

  // Calls that are made at the same time, from any threads, travel together.
  Added add(const Key& key) const;
  // False only if the key was certainly never added. A failure throws.
  [[nodiscard]] bool contains(const Key& key) const;

  // Batches of at most limits::kKeysPerCall: a range of keys, or a list in braces. They return at
  // once, so several can be in flight; the adds that one thread starts on a handle are decided in
  // that order. The future never throws: keys fail one by one, as kFailed, with the cause in
  // Answers::error.
  [[nodiscard]] std::future<Answers> add_batch(KeyList keys) const;
  [[nodiscard]] std::future<Answers> contains_batch(KeyList keys) const;

  // The same with callbacks, which run on the client's thread and must neither block nor throw.
  // <bloomgrid/asio.h> is built on them. `error` is null unless the answer is kFailed.
  using KeyCallback = std::function<void(Answer answer, const Error* error)>;
  using BatchCallback = std::function<void(Answers)>;
  void add(const Key& key, KeyCallback done) const;
  void contains(const Key& key, KeyCallback done) const;
  void add_batch(KeyList keys, BatchCallback done) const;
  void contains_batch(KeyList keys, BatchCallback done) const;

  // Each asks the cluster.
  [[nodiscard]] std::uint64_t expected_insertions() const { return counters().spec.capacity; }
  [[nodiscard]] double false_probability() const { return counters().spec.error_rate; }
  [[nodiscard]] std::uint64_t size() const { return counters().bits; }
  [[nodiscard]] std::uint32_t hash_iterations() const { return counters().hashes; }
  // Adds that were new. A false positive is not one, so this is a little under the distinct keys.
  [[nodiscard]] std::uint64_t count() const { return counters().inserted; }
  // All of those at once.
  [[nodiscard]] FilterInfo counters() const;
  // With estimates too, which read every bit of the filter.
  [[nodiscard]] FilterInfo info() const;

  // Forgets every key, and keeps the parameters.
  void clear() const;
  void drop() const;
  // Gives the filter another name; this handle keeps the old one. A filter that has that name is
  // replaced at one stroke for its readers, if `existing` allows; else this throws kExists.
  void rename(std::string_view to, Existing existing = Existing::kKeep) const;
  // Has it dropped after this long, in place of any earlier such order.
  void expire(std::chrono::milliseconds after) const;
  // Undoes expire().
  void persist() const;

  // Writes the filter, with every add that was acknowledged before the call, for Client::import or
  // BloomFilter::load. It goes at the stream's pace, and holds nothing on the servers meanwhile.
  void export_to(std::ostream& output, const OnProgress& progress = {}) const;

 private:
  friend class Client;
  explicit Filter(std::shared_ptr<client::Handle> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<client::Handle> handle_;
};

}  // namespace bloomgrid
