#include "node/storage/log_store.h"

#include <fmt/core.h>
#include <rocksdb/db.h>

#include <array>
#include <limits>
#include <utility>

namespace bloomgrid::node {
namespace {

rocksdb::Options log_options(rocksdb::Env& env, std::uint64_t file_bytes) {
  rocksdb::Options options = Database::base_options(env);
  options.write_buffer_size = file_bytes;
  options.max_write_buffer_number = 3;
  options.disable_auto_compactions = true;
  return options;
}

}  // namespace

LogBatch::LogBatch() : records_(std::make_unique<rocksdb::WriteBatch>()) {}

LogBatch::~LogBatch() = default;

void LogBatch::add(LogPosition position, const EncodedRecord& record) {
  const std::string key = key_of(position);
  const rocksdb::Slice key_part(key);
  const std::array<rocksdb::Slice, 3> value{record.message, record.digests, record.marks};
  rocks::check(records_->Put({&key_part, 1}, {value.data(), value.size()}), "queue a log record");
  last_ = position;
}

void LogBatch::clear() { records_->Clear(); }

void LogBatch::swap(LogBatch& other) noexcept {
  std::swap(records_, other.records_);
  std::swap(last_, other.last_);
}

LogStore::LogStore(DataFolder& folder, std::uint64_t file_bytes)
    : folder_(folder), database_(log_options(folder.env(), file_bytes), folder.log_path()) {}

void LogStore::read_after(LogPosition position,
                          const std::function<void(LogPosition, std::string_view)>& visit) {
  const auto lost_through = [&](LogPosition last) {
    return Error(ErrorCode::kDamaged,
                 fmt::format("the log has lost records {} to {}", position + 1, last));
  };
  database_.scan(key_of(position + 1), key_of(std::numeric_limits<LogPosition>::max()),
                 [&](std::string_view key, std::string_view record) {
                   const LogPosition found = number_in(key, 0);
                   if (found != position + 1) throw lost_through(found - 1);
                   visit(++position, record);
                 });
  const LogPosition witnessed = folder_.witnessed().position;
  if (position < witnessed) throw lost_through(witnessed);
}

void LogStore::write(const LogBatch& batch) {
  const bool is_retry = std::exchange(last_write_failed_, true);
  const std::uint64_t log_files_before = database_.log_files_begun();
  database_.use([&](rocksdb::DB& db) {
    // Reopening may have recovered the batch. A second copy would make two files overlap, and
    // trim() would then rewrite the whole log.
    std::string found;
    if (is_retry && db.Get({}, key_of(batch.last_), &found).ok()) return;
    rocksdb::WriteOptions synced;
    synced.sync = true;
    rocks::check(db.Write(synced, batch.records_.get()), "write the log");
  });
  folder_.witness_position(batch.last_);
  // One more sync for each log file, so that its loss shows even after a power cut.
  if (database_.log_files_begun() != log_files_witnessed_) {
    folder_.sync();
    log_files_witnessed_ = log_files_before;
  }
  last_write_failed_ = false;
}

void LogStore::trim(LogPosition position) {
  database_.use([&](rocksdb::DB& db) {
    // Flushes, then moves the files to the last level. No two overlap, so none is rewritten.
    const std::string first = key_of(0);
    const std::string last = key_of(position);
    const rocksdb::Slice begin(first);
    const rocksdb::Slice end(last);
    rocksdb::CompactRangeOptions options;
    options.allow_write_stall = true;
    rocks::check(db.CompactRange(options, &begin, &end), "trim the log");
  });
  database_.delete_files(key_of(0), key_of(position + 1));
}

}  // namespace bloomgrid::node
