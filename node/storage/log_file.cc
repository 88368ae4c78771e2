#include "node/storage/log_file.h"

#include <rocksdb/env.h>

#include <algorithm>

#include "common/rocks/rocks.h"
#include "node/storage/log_commit.h"

namespace bloomgrid::node {
namespace {

// At a time. More would hold up for longer the commit that writes them.
constexpr std::uint64_t kMaxZeroBytes = 512 << 10;
// A commit this large gains less from the zeros than it costs to write them.
constexpr std::uint64_t kLargeCommitBytes = 128 << 10;

}  // namespace

LogFile::LogFile(rocksdb::Env& env, const std::filesystem::path& path, std::uint64_t full_bytes)
    : full_bytes_(full_bytes) {
  rocksdb::EnvOptions options;
  options.use_direct_writes = true;
  if (env.NewWritableFile(path, &file_, options).ok() &&
      file_->GetRequiredBufferAlignment() <= kLogBlockBytes) {
    return;
  }
  options.use_direct_writes = false;
  rocks::check(env.NewWritableFile(path, &file_, options), "begin a log file");
}

LogFile::~LogFile() = default;

void LogFile::append(std::string_view commit) {
  const std::uint64_t end = end_ + commit.size();
  // This is a plain pwrite(), and the only direct write that RocksDB offers at an offset.
  rocks::check(file_->PositionedAppend(commit, end_), "write the log");
  if (end > zeros_end_ && end < full_bytes_ && commit.size() < kLargeCommitBytes) {
    write_zeros_from(end);
  }
  rocks::check(file_->Sync(), "sync the log");
  end_ = end;
}

// No more than doubles the file, so a short log stays small.
void LogFile::write_zeros_from(std::uint64_t offset) {
  static const LogBlocks kZeros(kMaxZeroBytes, '\0');
  const std::uint64_t bytes = std::min({offset, kMaxZeroBytes, full_bytes_ - offset});
  // The commit does not need them, so it does not fail for lack of room for them.
  file_->PositionedAppend({kZeros.data(), bytes}, offset).PermitUncheckedError();
  zeros_end_ = offset + bytes;
}

}  // namespace bloomgrid::node
