#include "node/storage/database.h"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/listener.h>

#include <boost/endian/conversion.hpp>
#include <mutex>

#include "common/base/units.h"

namespace bloomgrid::node {
namespace {

constexpr std::size_t kNumberBytes = sizeof(std::uint64_t);

class NoAutoRecovery : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* auto_recovery) override {
    *auto_recovery = false;
  }
};

// Every open makes a write-ahead log file, and RocksDB 7.8 keeps those that stay empty for ever.
void delete_empty_logs(rocksdb::Env& env, const std::filesystem::path& folder) {
  std::vector<rocksdb::Env::FileAttributes> files;
  env.GetChildrenFileAttributes(folder, &files).PermitUncheckedError();
  for (const auto& file : files) {
    if (file.size_bytes == 0 && file.name.ends_with(".log")) {
      env.DeleteFile(folder / file.name).PermitUncheckedError();
    }
  }
}

// Of two levels, for data that is written once, in key order, and deleted by the file.
rocksdb::Options options_for(rocksdb::Env& env) {
  rocksdb::Options options = rocks::safe_options();
  options.env = &env;
  options.num_levels = 2;
  options.ttl = 0;
  options.max_open_files = 64;
  options.max_file_opening_threads = 1;
  options.advise_random_on_open = false;
  // Large files reach the disk as they are written, not in one burst that the log queues behind.
  options.bytes_per_sync = 1 << 20;
  options.strict_bytes_per_sync = true;
  options.writable_file_max_buffer_size = 128 << 10;
  options.level0_file_num_compaction_trigger = 2;  // only the manifest's files ever lie there
  options.allow_fallocate = false;
  options.listeners.push_back(std::make_shared<NoAutoRecovery>());
  return options;
}

}  // namespace

std::string key_of(std::uint64_t number) {
  std::string key(kNumberBytes, '\0');
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(key.data()), number);
  return key;
}

std::uint64_t number_in(std::string_view key, std::size_t index) {
  if (key.size() < (index + 1) * kNumberBytes) {
    throw Error(ErrorCode::kDamaged, "a stored key is too short: " + quote(key));
  }
  return boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(key.data()) +
                                     index * kNumberBytes);
}

Database::Database(rocksdb::Env& env, std::filesystem::path path)
    : options_(std::make_unique<rocksdb::Options>(options_for(env))), path_(std::move(path)) {}

Database::~Database() = default;

void Database::create() {
  rocksdb::Options options = *options_;
  options.create_if_missing = true;
  rocks::open(options, path_);
}

void Database::allow_writes() {
  const std::lock_guard lock(mutex_);
  db_.reset();
  access_ = rocks::Access::kReadWrite;
}

void Database::use(const std::function<void(rocksdb::DB&)>& work) {
  std::shared_lock in_use(mutex_);
  while (!db_) {
    in_use.unlock();
    if (const std::lock_guard lock(mutex_); !db_) open();
    in_use.lock();
  }
  try {
    work(*db_);
  } catch (const Error&) {
    in_use.unlock();
    close();
    throw;
  }
}

void Database::scan(std::string_view from, std::string_view to, const Visitor& visit) {
  use([&](rocksdb::DB& db) {
    const rocksdb::Slice end(to);
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &end;
    const std::unique_ptr<rocksdb::Iterator> entry(db.NewIterator(options));
    for (entry->Seek(from); entry->Valid(); entry->Next()) {
      visit(entry->key().ToStringView(), entry->value().ToStringView());
    }
    rocks::check(entry->status(), "read " + quote(path_.native()));
  });
}

void Database::delete_files(std::string_view from, std::string_view to) {
  use([&](rocksdb::DB& db) {
    const rocksdb::Slice begin(from);
    const rocksdb::Slice end(to);
    rocks::check(rocksdb::DeleteFilesInRange(&db, db.DefaultColumnFamily(), &begin, &end,
                                             /*include_end=*/false),
                 "delete old files from " + quote(path_.native()));
  });
}

void Database::open() {
  if (access_ == rocks::Access::kReadWrite) delete_empty_logs(*options_->env, path_);
  db_ = rocks::open(*options_, path_, access_);
}

void Database::close() {
  const std::lock_guard lock(mutex_);
  db_.reset();
}

}  // namespace bloomgrid::node
