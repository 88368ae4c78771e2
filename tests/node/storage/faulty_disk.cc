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
constexpr std::size_t kSectorBytes = 512;
constexpr std::size_t kBlockBytes = 4096;

// A file or a directory.
struct Inode {
  using Entries = std::map<std::string, std::shared_ptr<Inode>>;

  void sync() {
    synced_bytes = bytes.size();
    before_overwrite.reset();
    blocks_before.clear();
    if (!listings.empty()) listings = {listings.back()};
  }

  std::string bytes;
  std::size_t synced_bytes = 0;
  std::optional<std::string> before_overwrite;       // of a file that fits one sector
  std::map<std::size_t, std::string> blocks_before;  // by offset, of a larger one
  std::vector<Entries> listings;  // of a directory: as last synced, then after each change
};

std::shared_ptr<Inode> new_directory() { return std::make_shared<Inode>(Inode{.listings = {{}}}); }

// Picks how many of so many unsynced steps reach the disk.
using Pick = std::function<std::size_t(std::size_t)>;

// Blocks that were being written are all old, all new, or old, garbage and new by the sector.
void tear_blocks(const Inode& file, const Pick& pick, std::string& bytes) {
  const std::size_t outcome = pick(2);
  for (const auto& [offset, before] : file.blocks_before) {
    for (std::size_t at = 0; at < kBlockBytes && offset + at < bytes.size(); at += kSectorBytes) {
      const std::size_t size = std::min(kSectorBytes, bytes.size() - offset - at);
      const std::size_t sector = outcome == 1 ? pick(2) : outcome;
      if (sector == 0) bytes.replace(offset + at, size, before, at, size);
      if (sector == 1) bytes.replace(offset + at, size, size, static_cast<char>(pick(255)));
    }
  }
}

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
      tear_blocks(*inode, pick, image[prefix + name]);
    }
  }
}

IOStatus no_space(const fs::path& path) {
  return IOStatus::NoSpace(path.string(), "No space left on device");
}

// What the files of one FaultyDisk share. Nothing is really synced: only the model needs to know.
struct Model {
  void announce(const std::string& verb, const fs::path& path) {
    std::unique_lock lock(mutex);
    const FaultyDisk::Watcher current = watcher;
    lock.unlock();
    if (current) current(verb + " " + path.lexically_relative(folder).string());
  }

  // Null for files that RocksDB makes by other means: its locks.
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
    if (failing_part && path.string().find(*failing_part) != std::string::npos) {
      return IOStatus::IOError(path.string(), "Input/output error");
    }
    if (inode) inode->sync();
    return IOStatus::OK();
  }

  // The part of `data` that there is room for, which then is used up.
  Slice take_room(const fs::path& path, const Slice& data) {
    if (path.string().find(limited_part) == std::string::npos) return data;
    const Slice fits(data.data(), std::min<std::uint64_t>(data.size(), room_bytes));
    room_bytes -= fits.size();
    return fits;
  }

  void adopt(const fs::path& directory);

  fs::path folder;
  std::recursive_mutex mutex;
  std::shared_ptr<Inode> root = new_directory();
  std::uint64_t room_bytes = kUnlimited;
  std::string limited_part;
  std::optional<std::string> failing_part;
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
    const Slice fits = model_.take_room(path_, data);
    inode_->bytes.append(fits.data(), fits.size());
    const IOStatus status = target()->Append(fits, options, debug);
    return fits.size() == data.size() ? status : no_space(path_);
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
    std::string& bytes = inode_->bytes;
    if (bytes.size() <= kSectorBytes && offset + data.size() <= bytes.size()) {
      if (!inode_->before_overwrite) inode_->before_overwrite = bytes;
      bytes.replace(offset, data.size(), data.ToStringView());
      return target()->Write(offset, data, options, debug);
    }
    // Overwriting takes room too, as on a file system that copies on write.
    const Slice fits = model_.take_room(path_, data);
    const std::size_t end = offset + fits.size();
    bytes.resize(std::max(bytes.size(), end));
    for (std::size_t at = offset - offset % kBlockBytes; at < end; at += kBlockBytes) {
      const auto block = inode_->blocks_before.try_emplace(at, bytes, at, kBlockBytes).first;
      block->second.resize(kBlockBytes);
    }
    bytes.replace(offset, fits.size(), fits.ToStringView());
    const IOStatus status = target()->Write(offset, fits, options, debug);
    return fits.size() == data.size() ? status : no_space(path_);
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
  // Through this file system, where the wrapper's would go round it.
  IOStatus NewLogger(const std::string& path, const rocksdb::IOOptions& options,
                     std::shared_ptr<rocksdb::Logger>* logger, IODebugContext* debug) override {
    // NOLINTNEXTLINE(bugprone-parent-virtual-call)
    return rocksdb::FileSystem::NewLogger(path, options, logger, debug);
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

void FaultyDisk::fail_syncs(bool failing, const std::string& part) {
  const std::lock_guard lock(files_->model.mutex);
  files_->model.failing_part = failing ? std::optional(part) : std::nullopt;
}

void FaultyDisk::watch(Watcher watcher) {
  const std::lock_guard lock(files_->model.mutex);
  files_->model.watcher = std::move(watcher);
}

}  // namespace bloomgrid::test
