#include "node/storage/log_store.h"

#include <fmt/core.h>
#include <rocksdb/env.h>

#include <algorithm>
#include <charconv>
#include <future>
#include <limits>

#include "common/base/units.h"
#include "common/rocks/rocks.h"

namespace bloomgrid::node {
namespace {

std::string name_of(LogPosition first) { return fmt::format("{:020}.log", first); }

Error lost_records(LogPosition first, LogPosition last) {
  return {ErrorCode::kDamaged, fmt::format("the log has lost records {} to {}", first, last)};
}

// Reuses the memory of `bytes`.
std::string load(rocksdb::Env& env, const std::filesystem::path& path, std::string bytes) {
  const std::string action = "read " + quote(path.native());
  std::uint64_t size = 0;
  rocks::check(env.GetFileSize(path, &size), action);
  std::unique_ptr<rocksdb::SequentialFile> file;
  rocks::check(env.NewSequentialFile(path, &file, {}), action);
  bytes.resize(size);
  rocksdb::Slice read;
  rocks::check(file->Read(size, &read, bytes.data()), action);
  bytes.resize(read.size());
  return bytes;
}

}  // namespace

LogStore::LogStore(DataFolder& folder, std::uint64_t file_bytes)
    : folder_(folder), file_bytes_(file_bytes / kLogBlockBytes * kLogBlockBytes) {}

void LogStore::create() {
  rocks::check(folder_.env().CreateDirIfMissing(folder_.log_path()), "make the log's folder");
}

std::uint64_t LogStore::read_after(LogPosition position, const Visitor& visit) const {
  std::vector<File> files = list_files();
  std::erase_if(files, [&](const File& file) { return file.next_first <= position + 1; });
  std::uint64_t overhead_bytes = 0;
  // Each file is loaded while the one before it is replayed.
  std::string bytes;
  std::future<std::string> loading;
  const auto begin_loading = [&](std::size_t index, std::string buffer) {
    if (index == files.size()) return;
    loading = std::async(std::launch::async, load, std::ref(folder_.env()), files[index].path,
                         std::move(buffer));
  };
  begin_loading(0, {});
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].first > position + 1) throw lost_records(position + 1, files[i].first - 1);
    begin_loading(i + 1, std::exchange(bytes, loading.get()));
    overhead_bytes += read_file(files[i], bytes, [&](LogPosition found, std::string_view record) {
      if (found > position) visit(++position, record);
    });
  }
  const LogPosition witnessed = folder_.witnessed().position;
  if (position < witnessed) throw lost_records(position + 1, witnessed);
  return overhead_bytes;
}

std::uint64_t LogStore::read_file(const File& file, std::string_view bytes,
                                  const Visitor& visit) const {
  std::uint64_t overhead_bytes = bytes.size();
  LogPosition next = file.first;
  for (std::size_t offset = 0; offset < bytes.size() && next < file.next_first;) {
    const std::optional<LogCommit> commit = read_commit(bytes.substr(offset), folder_.node_id());
    // A block with no commit is the log's end only if no commit follows: none is begun before the
    // one ahead of it is synced.
    offset += commit ? commit->disk_bytes : kLogBlockBytes;
    if (!commit) continue;
    if (commit->first != next) {
      throw Error(ErrorCode::kDamaged,
                  fmt::format("the commit of record {} in {} is misplaced or fails its checksum",
                              next, quote(file.path.filename().native())));
    }
    for (const std::string_view record : commit->records) {
      visit(next++, record);
      overhead_bytes -= record.size();
    }
  }
  return overhead_bytes;
}

void LogStore::resume_after(LogPosition end) {
  begun_ = synced_ = end;
  const std::vector<File> files = list_files();
  if (files.empty()) return;
  // A process that was killed may have written its last commit and not synced it.
  std::unique_ptr<rocksdb::RandomRWFile> last;
  rocks::check(folder_.env().NewRandomRWFile(files.back().path, &last, {}), "open the log");
  rocks::check(last->Sync(), "sync the log");
  folder_.sync_directory(folder_.log_path());
  // A full disk must not stop the start. The NODE file's next write makes up for a failure.
  std::ignore = attempt([&] {
    folder_.witness_position(end);
    return Ok{};
  });
}

void LogStore::write(LogBatch& batch) {
  {
    const std::lock_guard lock(mutex_);
    begun_ = batch.last();
  }
  // A retry leaves a synced commit alone, since the NODE file may vouch for it already.
  if (synced_ < batch.last()) {
    if (!live_ || live_->is_full()) {
      live_.emplace(folder_.env(), folder_.log_path() / name_of(batch.first()), file_bytes_);
      live_is_witnessed_ = false;
    }
    live_->append(batch.seal(folder_.node_id()));
    synced_ = batch.last();
  }
  if (!live_is_witnessed_) folder_.sync_directory(folder_.log_path());
  folder_.witness_position(synced_);
  // One more sync for each file, so that its loss shows even after a power cut.
  if (!live_is_witnessed_) folder_.sync();
  live_is_witnessed_ = true;
}

void LogStore::trim(LogPosition position) {
  std::unique_lock lock(mutex_);
  const bool is_all = begun_ <= position;
  if (is_all) live_.reset();
  lock.unlock();
  for (const File& file : list_files()) {
    if (file.first > position || (!is_all && file.next_first > position + 1)) break;
    rocks::check(folder_.env().DeleteFile(file.path), "trim the log");
  }
}

std::vector<LogStore::File> LogStore::list_files() const {
  std::vector<std::string> names;
  rocks::check(folder_.env().GetChildren(folder_.log_path(), &names), "list the log's files");
  std::ranges::sort(names);
  std::vector<File> files;
  for (const std::string& name : names) {
    LogPosition first = 0;
    std::from_chars(name.data(), name.data() + name.size(), first);
    if (name != name_of(first)) continue;
    if (!files.empty()) files.back().next_first = first;
    files.push_back({folder_.log_path() / name, first, std::numeric_limits<LogPosition>::max()});
  }
  return files;
}

}  // namespace bloomgrid::node
