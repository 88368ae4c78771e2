#include "common/rocks/rocks.h"

#include <fmt/core.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "common/base/units.h"

namespace bloomgrid::rocks {
namespace {

// RocksDB 7.8 goes on writing its own LOG file after a write has failed, and Debian's build then
// aborts on an assertion. Every failure also comes back as a Status.
class NoLog : public rocksdb::Logger {
 public:
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

}  // namespace

rocksdb::Options safe_options() {
  rocksdb::Options options;
  // The default mode stops at a corrupt record and reports success. This one forgives only the
  // unfinished last record that a power cut leaves.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.paranoid_checks = true;
  options.compression = rocksdb::kNoCompression;

  options.info_log = std::make_shared<NoLog>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.max_manifest_file_size = 4 << 20;
  options.manifest_preallocation_size = 64 << 10;

  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;
  // Debian builds RocksDB without the CRC32C instruction.
  table.checksum = rocksdb::kXXH3;
  table.block_size = 64 << 10;
  table.no_block_cache = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

std::unique_ptr<rocksdb::DB> open(const rocksdb::Options& options,
                                  const std::filesystem::path& folder, Access access) {
#if ROCKSDB_MAJOR >= 10
  std::unique_ptr<rocksdb::DB> db;
#else
  rocksdb::DB* db = nullptr;
#endif
  check(access == Access::kReadOnly ? rocksdb::DB::OpenForReadOnly(options, folder, &db)
                                    : rocksdb::DB::Open(options, folder, &db),
        "open " + quote(folder.native()));
  return std::unique_ptr<rocksdb::DB>{std::exchange(db, nullptr)};
}

Error to_error(const rocksdb::Status& status, std::string_view action) {
  std::string cause = status.ToString();
  std::ranges::replace_if(
      cause, [](unsigned char byte) { return std::iscntrl(byte) != 0; }, ' ');
  const bool damaged = status.IsCorruption() || status.IsPathNotFound() || status.IsNotFound();
  return {damaged ? ErrorCode::kDamaged : ErrorCode::kStorage,
          fmt::format("cannot {}: {}", action, cause)};
}

void check(const rocksdb::Status& status, std::string_view action) {
  if (!status.ok()) throw to_error(status, action);
}

}  // namespace bloomgrid::rocks
