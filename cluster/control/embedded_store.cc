#include "cluster/control/embedded_store.h"

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <cstring>
#include <mutex>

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
  // On the writer's thread, which alone changes the entries.
  std::optional<Revision> commit(const Transaction& transaction) {
    if (!contents.allows(transaction)) return std::nullopt;
    const Revision revision = contents.revision() + 1;
    rocksdb::WriteBatch batch;
    batch.Put("format", kFormat);
    batch.Put("revision", stamp(revision));
    for (const auto& [key, value] : transaction.writes) {
      value ? batch.Put("k" + key, stamp(revision, *value)) : batch.Delete("k" + key);
    }
    rocksdb::WriteOptions synced;
    synced.sync = true;
    rocks::check(db->Write(synced, &batch), "write the catalog");

    const std::lock_guard lock(mutex);
    for (const auto& watcher : watchers) {
      for (const auto& write : transaction.writes) watcher(write.key);
    }
    return contents.apply(transaction);
  }

  std::unique_ptr<rocksdb::DB> db;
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
    state_.writer.post([&state = state_, transaction = std::move(transaction),
                        done = scheduler_.deliver_here(std::move(done))] {
      done(attempt([&] { return state.commit(transaction); }));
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
  rocksdb::Options options = rocks::safe_options();
  options.create_if_missing = true;
  options.write_buffer_size = std::size_t{4} << 20;
  state_->db = rocks::open(options, folder);
  state_->contents = load(*state_->db);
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
