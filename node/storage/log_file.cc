#include "node/storage/log_file.h"

#include <rocksdb/env.h>

#include <algorithm>
#include <string>

#include "common/rocks/rocks.h"

namespace bloomgrid::node {
namespace {

// At a time. More would hold up for longer the commit that writes them.
constexpr std::uint64_t kMaxZeroBytes = 2 << 20;
// A commit this large gains less from the zeros than it costs to write them.
constexpr std::uint64_t kLargeCommitBytes = 128 << 10;

}  // namespace

LogFile::LogFile(rocksdb::Env& env, const std::filesystem::path& path, std::uint64_t full_bytes)
    : full_bytes_(full_bytes) {
  const std::string_view action = "begin a log file";
  rocks::check(rocksdb::WriteStringToFile(&env, {}, path), action);
  rocks::check(env.NewRandomRWFile(path, &file_, {}), action);
}

LogFile::~LogFile() = default;

void LogFile::append(std::string_view commit) {
  const std::uint64_t end = end_ + commit.size();
  rocks::check(file_->Write(end_, commit), "write the log");
  if (end > zeros_end_ && end < full_bytes_ && commit.size() < kLargeCommitBytes) {
    write_zeros_from(end);
  }
  rocks::check(file_->Sync(), "sync the log");
  end_ = end;
}

// No more than doubles the file, so a short log stays small.
void LogFile::write_zeros_from(std::uint64_t offset) {
  static const std::string kZeros(kMaxZeroBytes, '\0');
  const std::uint64_t bytes = std::min({offset, kMaxZeroBytes, full_bytes_ - offset});
  // The commit does not need them, so it does not fail for lack of room for them.
  file_->Write(offset, {kZeros.data(), bytes}).PermitUncheckedError();
  zeros_end_ = offset + bytes;
}

}  // namespace bloomgrid::node
