#include "tests/node/storage/faulty_disk.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <fstream>
#include <limits>
#include <mutex>
#include <optional>
#include <random>
#include <sstream>
#include <vector>

namespace bloomgrid::test {
namespace {

namespace fs = std::filesystem;
using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

// A file or a directory.
struct Inode {
  using Entries = std::map<std::string, std::shared_ptr<Inode>>;

  void sync() {
    synced_bytes = bytes.size();
    before_overwrite.reset();
    if (!listings.empty()) listings = {listings.back()};
  }

  std::string bytes;
  std::size_t synced_bytes = 0;
  std::optional<std::string> before_overwrite;
  std::vector<Entries> listings;  // of a directory: as last synced, then after each change
};

std::shared_ptr<Inode> new_directory() { return std::make_shared<Inode>(Inode{.listings = {{}}}); }

// Picks how many of so many unsynced steps reach the disk.
using Pick = std::function<std::size_t(std::size_t)>;

void add_survivors(const Inode& directory, const std::string& prefix, const Pick& pick,
                   Image& image) {
  for (const auto& [name, inode] : directory.listings[pick(directory.listings.size() - 1)]) {
    if (!inode->listings.empty()) {
      image[prefix + name + "/"];
      add_survivors(*inode, prefix + name + "/", pick, image);
    } else if (inode->before_overwrite && pick(1) == 0) {
      image[prefix + name] = *inode->before_overwrite;
    } else {
      const std::size_t unsynced = inode->bytes.size() - inode->synced_bytes;
      image[prefix + name] = inode->bytes.substr(0, inode->synced_bytes + pick(unsynced));
    }
  }
}

// What the files of one FaultyDisk share. Nothing is really synced: only the model needs to know.
struct Model {
  void announce(const std::string& verb, const fs::path& path) {
    std::unique_lock lock(mutex);
    const FaultyDisk::Watcher current = watcher;
    lock.unlock();
    if (current) current(verb + " " + path.lexically_relative(folder).string());
  }

  // Null for files that RocksDB makes by other means: its locks and info logs.
  std::shared_ptr<Inode> find(const fs::path& path) {
    const std::lock_guard lock(mutex);
    if (path == folder) return root;
    if (!path.string().starts_with(folder.string())) return nullptr;
    const Inode::Entries& entries = find(path.parent_path())->listings.back();
    const auto found = entries.find(path.filename());
    return found == entries.end() ? nullptr : found->second;
  }

  // In one step, unlinks `from` and links `to`. Either may be empty.
  void relink(const fs::path& from, const fs::path& to, const std::shared_ptr<Inode>& inode) {
    const std::lock_guard lock(mutex);
    if (!inode) return;
    auto& listings = find((to.empty() ? from : to).parent_path())->listings;
    listings.push_back(Inode::Entries(listings.back()));
    listings.back().erase(from.filename());
    if (!to.empty()) listings.back()[to.filename()] = inode;
  }

  IOStatus sync(const fs::path& path, const std::shared_ptr<Inode>& inode) {
    announce("sync", path);
    const std::lock_guard lock(mutex);
    if (syncs_fail) return IOStatus::IOError(path.string(), "Input/output error");
    if (inode) inode->sync();
    return IOStatus::OK();
  }

  void adopt(const fs::path& directory);

  fs::path folder;
  std::recursive_mutex mutex;
  std::shared_ptr<Inode> root = new_directory();
  std::uint64_t room_bytes = kUnlimited;
  std::string limited_part;
  bool syncs_fail = false;
  FaultyDisk::Watcher watcher;
};

std::string read_file(const fs::path& path) {
  return (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

void Model::adopt(const fs::path& directory) {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.is_directory()) {
      relink({}, entry.path(), new_directory());
      adopt(entry.path());
    } else {
      relink({}, entry.path(), std::make_shared<Inode>(Inode{.bytes = read_file(entry.path())}));
      find(entry.path())->sync();
    }
  }
  find(directory)->sync();
}

class AppendedFile : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  AppendedFile(std::unique_ptr<FSWritableFile> file, Model& model, const fs::path& path)
      : FSWritableFileOwnerWrapper(std::move(file)),
        model_(model),
        path_(path),
        inode_(model.find(path)) {}

  IOStatus Append(const Slice& data, const IOOptions& options, IODebugContext* debug) override {
    model_.announce("write", path_);
    const std::lock_guard lock(model_.mutex);
    Slice fits = data;
    if (path_.string().find(model_.limited_part) != std::string::npos) {
      fits = {data.data(), std::min<std::uint64_t>(data.size(), model_.room_bytes)};
      model_.room_bytes -= fits.size();
    }
    inode_->bytes.append(fits.data(), fits.size());
    IOStatus status = target()->Append(fits, options, debug);
    if (fits.size() == data.size()) return status;
    return IOStatus::NoSpace(path_.string(), "No space left on device");
  }
  IOStatus Append(const Slice& data, const IOOptions& options,
                  const rocksdb::DataVerificationInfo& /*info*/, IODebugContext* debug) override {
    return Append(data, options, debug);
  }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return model_.sync(path_, inode_);
  }
  IOStatus Fsync(const IOOptions& options, IODebugContext* debug) override {
    return Sync(options, debug);
  }

 private:
  Model& model_;
  const fs::path path_;
  const std::shared_ptr<Inode> inode_;
};

class OverwrittenFile : public rocksdb::FSRandomRWFileOwnerWrapper {
 public:
  OverwrittenFile(std::unique_ptr<FSRandomRWFile> file, Model& model, const fs::path& path)
      : FSRandomRWFileOwnerWrapper(std::move(file)),
        model_(model),
        path_(path),
        inode_(model.find(path)) {}

  IOStatus Write(std::uint64_t offset, const Slice& data, const IOOptions& options,
                 IODebugContext* debug) override {
    model_.announce("write", path_);
    const std::lock_guard lock(model_.mutex);
    if (!inode_->before_overwrite) inode_->before_overwrite = inode_->bytes;
    inode_->bytes.replace(offset, data.size(), data.ToString());
    return target()->Write(offset, data, options, debug);
  }
  IOStatus Sync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return model_.sync(path_, inode_);
  }

 private:
  Model& model_;
  const fs::path path_;
  const std::shared_ptr<Inode> inode_;
};

class Directory : public rocksdb::FSDirectory {
 public:
  Directory(Model& model, fs::path path) : model_(model), path_(std::move(path)) {}

  IOStatus Fsync(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return model_.sync(path_, model_.find(path_));
  }
  IOStatus Close(const IOOptions& /*options*/, IODebugContext* /*debug*/) override {
    return IOStatus::OK();
  }

 private:
  Model& model_;
  const fs::path path_;
};

}  // namespace

class FaultyDisk::FileSystem : public rocksdb::FileSystemWrapper {
 public:
  FileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}
  [[nodiscard]] const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewWritableFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (!status.ok()) return status;
    model.relink({}, path, std::make_shared<Inode>());
    *file = std::make_unique<AppendedFile>(std::move(*file), model, path);
    return status;
  }
  IOStatus ReopenWritableFile(const std::string& path, const FileOptions& options,
                              std::unique_ptr<rocksdb::FSWritableFile>* file,
                              IODebugContext* debug) override {
    IOStatus status = target()->ReopenWritableFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<AppendedFile>(std::move(*file), model, path);
    return status;
  }
  IOStatus NewRandomRWFile(const std::string& path, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSRandomRWFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewRandomRWFile(path, options, file, debug);
    if (status.ok()) *file = std::make_unique<OverwrittenFile>(std::move(*file), model, path);
    return status;
  }
  IOStatus NewDirectory(const std::string& path, const IOOptions& /*options*/,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* /*debug*/) override {
    *directory = std::make_unique<Directory>(model, path);
    return IOStatus::OK();
  }
  IOStatus CreateDirIfMissing(const std::string& path, const IOOptions& options,
                              IODebugContext* debug) override {
    if (!model.find(path)) model.relink({}, path, new_directory());
    return target()->CreateDirIfMissing(path, options, debug);
  }
  IOStatus DeleteFile(const std::string& path, const IOOptions& options,
                      IODebugContext* debug) override {
    const fs::path name = fs::path(path).lexically_normal();
    model.relink(name, {}, model.find(name));
    return target()->DeleteFile(path, options, debug);
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    model.relink(from, to, model.find(from));
    return target()->RenameFile(from, to, options, debug);
  }
  IOStatus LinkFile(const std::string& from, const std::string& to, const IOOptions& options,
                    IODebugContext* debug) override {
    IOStatus status = target()->LinkFile(from, to, options, debug);
    if (status.ok()) model.relink({}, to, model.find(from));
    return status;
  }
  IOStatus GetFreeSpace(const std::string& /*path*/, const IOOptions& /*options*/,
                        std::uint64_t* bytes, IODebugContext* /*debug*/) override {
    const std::lock_guard lock(model.mutex);
    *bytes = model.limited_part.empty() ? model.room_bytes : kUnlimited;
    return IOStatus::OK();
  }

  Image survivors(const Pick& pick) {
    const std::lock_guard lock(model.mutex);
    Image image;
    add_survivors(*model.root, "", pick, image);
    return image;
  }

  Model model;
};

Image read_image(const fs::path& folder) {
  Image image;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().lexically_relative(folder);
    if (entry.is_directory()) {
      image[name + "/"];
    } else {
      image[name] = read_file(entry.path());
    }
  }
  return image;
}

void write_image(const Image& image, const fs::path& folder) {
  for (const auto& [name, bytes] : image) {
    if (name.ends_with('/')) {
      fs::create_directory(folder / name);
    } else {
      std::ofstream(folder / name, std::ios::binary) << bytes;
    }
  }
}

FaultyDisk::FaultyDisk(const fs::path& folder)
    : files_(std::make_shared<FileSystem>()), env_(rocksdb::NewCompositeEnv(files_)) {
  files_->model.folder = fs::canonical(folder);
  files_->model.adopt(files_->model.folder);
}

FaultyDisk::~FaultyDisk() = default;

Image FaultyDisk::after_power_cut(std::uint64_t seed) const {
  std::mt19937_64 random(seed);
  return files_->survivors([&](std::size_t steps) -> std::size_t {
    if (random() % 2 == 0) return random() % (steps + 1);
    return random() % 2 == 0 ? 0 : steps;
  });
}

Image FaultyDisk::synced() const {
  return files_->survivors([](std::size_t /*steps*/) { return 0; });
}

void FaultyDisk::limit_room(std::uint64_t bytes, const std::string& part) {
  const std::lock_guard lock(files_->model.mutex);
  files_->model.room_bytes = bytes;
  files_->model.limited_part = part;
}

void FaultyDisk::lift_limit() { limit_room(kUnlimited); }

void FaultyDisk::fail_syncs(bool failing) {
  const std::lock_guard lock(files_->model.mutex);
  files_->model.syncs_fail = failing;
}

void FaultyDisk::watch(Watcher watcher) {
  const std::lock_guard lock(files_->model.mutex);
  files_->model.watcher = std::move(watcher);
}

}  // namespace bloomgrid::test
