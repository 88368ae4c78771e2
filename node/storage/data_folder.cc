#include "node/storage/data_folder.h"

#include <fmt/core.h>
#include <rocksdb/env.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>
#include <limits>
#include <random>

#include "common/base/units.h"
#include "common/rocks/rocks.h"
#include "node/storage/words.h"

namespace bloomgrid::node {
namespace {

constexpr const char* kNodeFile = "NODE";
constexpr const char* kUnfinishedNodeFile = "NODE.new";

// The file is little-endian words, and is rewritten in place: it fits one sector, so a power cut
// cannot tear it. Every format begins with its number and ends with the checksum of the rest.
enum Word { kFormatWord, kNodeWord, kPositionWord, kCheckpointWord, kChecksumWord, kWordCount };

std::string encode(NodeId node, DataFolder::Witnessed witnessed) {
  std::array<std::uint64_t, kWordCount> words{DataFolder::kFormat, raw(node), witnessed.position,
                                              witnessed.checkpoint};
  words[kChecksumWord] = XXH3_64bits(words.data(), kChecksumWord * kWordBytes);
  return {reinterpret_cast<const char*>(words.data()), sizeof(words)};
}

bool is_intact(std::string_view bytes) {
  if (bytes.size() < kWordCount * kWordBytes) return false;
  const std::size_t body = bytes.size() - kWordBytes;
  return word_at(bytes.substr(body), 0) == XXH3_64bits(bytes.data(), body);
}

NodeId random_node_id() {
  std::random_device source;
  return NodeId{std::uniform_int_distribution<std::uint64_t>(
      1, std::numeric_limits<std::uint64_t>::max())(source)};
}

}  // namespace

DataFolder::DataFolder(const std::filesystem::path& path, rocksdb::Env* env)
    : env_(env != nullptr ? *env : *rocksdb::Env::Default()) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  // Within one process, RocksDB tells locks apart by name.
  if (!error) path_ = std::filesystem::canonical(path, error);
  if (error) {
    throw Error(ErrorCode::kStorage, fmt::format("cannot use {} as a data folder: {}",
                                                 quote(path.native()), error.message()));
  }
  const rocksdb::Status locked = env_.LockFile(path_ / "LOCK", &lock_);
  const bool may_write = access(path_.c_str(), W_OK) == 0 && exists(path_ / "LOCK");
  rocks::check(locked, fmt::format("lock the data folder {}{}", quote(path.native()),
                                   may_write ? ", which is in use by another node" : ""));
}

DataFolder::~DataFolder() {
  if (file_) file_->Sync().PermitUncheckedError();
  env_.UnlockFile(lock_).PermitUncheckedError();
}

void DataFolder::open(const std::function<void()>& create_stores) {
  const std::filesystem::path name = path_ / kNodeFile;
  if (!exists(name)) create(create_stores);
  // On every open, since the process that made the folder may have been killed just before this.
  sync_directory(path_);
  if (access(path_.parent_path().c_str(), R_OK) == 0) sync_directory(path_.parent_path());

  std::string bytes;
  rocks::check(rocksdb::ReadFileToString(&env_, name, &bytes), "read the NODE file");
  if (!is_intact(bytes)) throw Error(ErrorCode::kDamaged, "the NODE file fails its checksum");
  if (const std::uint64_t format = word_at(bytes, kFormatWord); format > kFormat) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("its format is {}, and this Bloomgrid reads only up to {}: upgrade it",
                            format, kFormat));
  }
  node_ = NodeId{word_at(bytes, kNodeWord)};
  witnessed_ = {word_at(bytes, kPositionWord), word_at(bytes, kCheckpointWord)};
  rocks::check(env_.NewRandomRWFile(name, &file_, {}), "open the NODE file");
}

std::uint64_t DataFolder::disk_bytes() const {
  std::uint64_t bytes = 0;
  for (const std::filesystem::path& store : {log_path(), pages_path()}) {
    std::vector<rocksdb::Env::FileAttributes> files;
    env_.GetChildrenFileAttributes(store, &files).PermitUncheckedError();
    for (const auto& file : files) bytes += file.size_bytes;
  }
  return bytes;
}

DataFolder::Witnessed DataFolder::witnessed() const {
  const std::lock_guard lock(mutex_);
  return witnessed_;
}

void DataFolder::witness_position(LogPosition position) {
  const std::lock_guard lock(mutex_);
  witnessed_.position = position;
  rewrite();
}

void DataFolder::witness_checkpoint(std::uint64_t number) {
  const std::lock_guard lock(mutex_);
  witnessed_.checkpoint = number;
  rewrite();
}

void DataFolder::sync() { rocks::check(file_->Sync(), "sync the NODE file"); }

bool DataFolder::exists(const std::filesystem::path& path) const {
  return !env_.FileExists(path).IsNotFound();
}

void DataFolder::sync_directory(const std::filesystem::path& path) const {
  const std::string action = "sync the folder " + quote(path.native());
  std::unique_ptr<rocksdb::Directory> directory;
  rocks::check(env_.NewDirectory(path, &directory), action);
  rocks::check(directory->Fsync(), action);
}

// The unfinished file comes first and is renamed last, so stores with neither file are damage.
void DataFolder::create(const std::function<void()>& create_stores) const {
  const std::filesystem::path unfinished = path_ / kUnfinishedNodeFile;
  if (!exists(unfinished) && (exists(log_path()) || exists(pages_path()))) {
    throw Error(ErrorCode::kDamaged, "the NODE file is missing");
  }
  const std::string_view action = "write the NODE file";
  std::unique_ptr<rocksdb::WritableFile> file;
  rocks::check(env_.NewWritableFile(unfinished, &file, {}), action);
  rocks::check(file->Append(encode(random_node_id(), {})), action);
  rocks::check(file->Sync(), action);
  rocks::check(file->Close(), action);
  sync_directory(path_);
  create_stores();
  sync_directory(path_);
  rocks::check(env_.RenameFile(unfinished, path_ / kNodeFile), action);
}

void DataFolder::rewrite() {
  rocks::check(file_->Write(0, encode(node_, witnessed_)), "write the NODE file");
}

}  // namespace bloomgrid::node
