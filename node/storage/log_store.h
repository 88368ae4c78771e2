#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "node/storage/data_folder.h"
#include "node/storage/database.h"
#include "node/storage/records.h"

namespace rocksdb {
class WriteBatch;
}

namespace bloomgrid::node {

// Records that reach the disk together, or not at all.
class LogBatch {
 public:
  LogBatch();
  ~LogBatch();

  void add(LogPosition position, const EncodedRecord& record);
  // Keeps the memory for the next batch.
  void clear();
  void swap(LogBatch& other) noexcept;

 private:
  friend class LogStore;
  std::unique_ptr<rocksdb::WriteBatch> records_;
  LogPosition last_ = 0;
};

// The log on disk: a database of records by position, which is never compacted. One thread may
// write while another trims.
class LogStore {
 public:
  // The log is kept in files of about `file_bytes`, and up to three of them in memory.
  LogStore(DataFolder& folder, std::uint64_t file_bytes);

  [[nodiscard]] Database& database() { return database_; }

  // Visits the records after `position`, in order. Throws kDamaged at a hole, and if the log ends
  // before the NODE file says it does.
  void read_after(LogPosition position,
                  const std::function<void(LogPosition, std::string_view)>& visit);
  // Returns once the batch is synced. After a failure, the same batch must come next.
  void write(const LogBatch& batch);
  // Deletes the files that hold no record after `position`.
  void trim(LogPosition position);

 private:
  DataFolder& folder_;
  Database database_;
  bool last_write_failed_ = false;
  std::uint64_t log_files_witnessed_ = 0;
};

}  // namespace bloomgrid::node
