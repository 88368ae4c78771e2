#include "cluster/control/embedded_store.h"

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <cstring>
#include <mutex>
#include <unordered_set>

#include "common/net/loop.h"
#include "common/rocks/rocks.h"

// Format 1: "k" + key holds the revision (8 bytes, little-endian) and then the value; "revision"
// holds the last revision; "format" holds "1".
namespace bloomgrid::cluster {
namespace {

constexpr std::string_view kFormat = "1";

std::string stamp(Revision revision, std::string_view value = {}) {
  return std::string(reinterpret_cast<const char*>(&revision), sizeof revision).append(value);
}

Entry unstamp(std::string_view key, std::string_view stamped) {
  if (stamped.size() < sizeof(Revision)) {
    throw Error(ErrorCode::kDamaged, "the catalog holds a truncated record");
  }
  Entry entry{.key = std::string(key), .value = std::string(stamped.substr(sizeof(Revision)))};
  std::memcpy(&entry.revision, stamped.data(), sizeof(Revision));
  return entry;
}

KeySpace load(rocksdb::DB& db) {
  std::vector<Entry> entries;
  Revision revision = 0;
  const std::unique_ptr<rocksdb::Iterator> it(db.NewIterator({}));
  for (it->SeekToFirst(); it->Valid(); it->Next()) {
    const std::string_view key = it->key().ToStringView();
    const std::string_view value = it->value().ToStringView();
    if (key == "format" && value != kFormat) {
      throw Error(ErrorCode::kInvalid, "the catalog was written by a newer Bloomgrid");
    }
    if (key == "revision") revision = unstamp(key, value).revision;
    if (key.starts_with('k')) entries.push_back(unstamp(key.substr(1), value));
  }
  rocks::check(it->status(), "read the catalog");
  return {std::move(entries), revision};
}

}  // namespace

struct EmbeddedStore::State {
  struct Commit {
    Transaction transaction;
    Callback<std::optional<Revision>> done;
  };

  // A commit that failed may be in what is loaded.
  Ok open(bool may_create) {
    rocksdb::Options options = rocks::safe_options();
    options.create_if_missing = may_create;
    options.write_buffer_size = std::size_t{4} << 20;
    std::unique_ptr<rocksdb::DB> opened = rocks::open(options, folder);
    KeySpace stored = load(*opened);
    const std::lock_guard lock(mutex);
    if (stored.revision() < contents.revision()) {
      throw Error(ErrorCode::kDamaged, "the catalog has lost changes");
    }
    if (stored.revision() > contents.revision()) {
      contents = std::move(stored);
      for (const auto& watcher : watchers) watcher(std::nullopt);
    }
    db = std::move(opened);
    return {};
  }

  // The rest is for the writer's thread, which alone changes the entries.
  void enqueue(Commit commit) {
    const auto is_written = [this](const Transaction::Guard& guard) {
      return written.contains(guard.key);
    };
    if (std::ranges::any_of(commit.transaction.guards, is_written)) write_group();
    const Status opened = db ? Ok{} : attempt([this] { return open(/*may_create=*/false); });
    if (!opened.ok()) return commit.done(opened.error());
    if (!contents.allows(commit.transaction)) return commit.done(std::optional<Revision>());
    for (const auto& write : commit.transaction.writes) written.insert(write.key);
    if (group.empty()) writer.post([this] { write_group(); });
    group.push_back(std::move(commit));
  }

  void write_group() {
    written.clear();
    const std::vector<Commit> commits = std::exchange(group, {});
    if (commits.empty()) return;
    const Status stored = attempt([&] { return store(commits); });
    // After most kinds of disk error, RocksDB refuses every write until it is opened again.
    if (!stored.ok()) db.reset();
    for (const auto& [transaction, done] : commits) {
      done(stored.ok() ? Result<std::optional<Revision>>(publish(transaction)) : stored.error());
    }
  }

  Ok store(const std::vector<Commit>& commits) const {
    Revision revision = contents.revision();
    rocksdb::WriteBatch batch;
    for (const Commit& commit : commits) {
      ++revision;
      for (const auto& [key, value] : commit.transaction.writes) {
        value ? batch.Put("k" + key, stamp(revision, *value)) : batch.Delete("k" + key);
      }
    }
    batch.Put("format", kFormat);
    batch.Put("revision", stamp(revision));
    rocksdb::WriteOptions synced;
    synced.sync = true;
    rocks::check(db->Write(synced, &batch), "write the catalog");
    return {};
  }

  Revision publish(const Transaction& transaction) {
    const std::lock_guard lock(mutex);
    for (const auto& watcher : watchers) {
      for (const auto& write : transaction.writes) watcher(write.key);
    }
    return contents.apply(transaction);
  }

  // Commits that will share one sync. None is guarded by a key that another writes.
  std::vector<Commit> group;
  std::unordered_set<std::string> written;
  std::filesystem::path folder;
  std::unique_ptr<rocksdb::DB> db;  // null after a failure
  mutable std::mutex mutex;
  KeySpace contents;
  std::vector<Store::Watcher> watchers;
  net::Loop writer;
};

class EmbeddedStore::Handle final : public Store {
 public:
  Handle(State& state, Scheduler& scheduler) : state_(state), scheduler_(scheduler) {}

  void get(const std::string& key, Callback<std::optional<Entry>> done) override {
    const std::lock_guard lock(state_.mutex);
    scheduler_.deliver_here(std::move(done))(state_.contents.get(key));
  }

  void list(const std::string& prefix, Callback<std::vector<Entry>> done) override {
    const std::lock_guard lock(state_.mutex);
    scheduler_.deliver_here(std::move(done))(state_.contents.list(prefix));
  }

  void commit(Transaction transaction, Callback<std::optional<Revision>> done) override {
    state_.writer.post([&state = state_, commit = State::Commit{
                                             std::move(transaction),
                                             scheduler_.deliver_here(std::move(done))}]() mutable {
      state.enqueue(std::move(commit));
    });
  }

  void claim(const std::string& key, std::chrono::seconds ttl, Callback<bool> done) override {
    const std::lock_guard lock(state_.mutex);
    const auto owner = reinterpret_cast<std::uintptr_t>(this);
    scheduler_.deliver_here(std::move(done))(
        state_.contents.claim(key, owner, scheduler_.now(), ttl));
  }

  void watch(Watcher watcher) override {
    const std::lock_guard lock(state_.mutex);
    state_.watchers.emplace_back([&scheduler = scheduler_, watcher](const auto& key) {
      scheduler.post([watcher, key] { watcher(key); });
    });
  }

 private:
  State& state_;
  Scheduler& scheduler_;
};

EmbeddedStore::EmbeddedStore(const std::filesystem::path& folder)
    : state_(std::make_unique<State>()) {
  state_->folder = folder;
  state_->open(/*may_create=*/true);
}

EmbeddedStore::~EmbeddedStore() = default;

std::unique_ptr<Store> EmbeddedStore::handle(Scheduler& scheduler) {
  return std::make_unique<Handle>(*state_, scheduler);
}

KeySpace EmbeddedStore::snapshot() const {
  const std::lock_guard lock(state_->mutex);
  return state_->contents;
}

}  // namespace bloomgrid::cluster
