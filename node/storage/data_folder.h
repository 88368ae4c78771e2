#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>

#include "node/memory/journal.h"

namespace rocksdb {
class Env;
class FileLock;
class RandomRWFile;
}  // namespace rocksdb

namespace bloomgrid::node {

// A locked data folder and its NODE file. That file names the node and the format, and bears
// witness to how far the log and the checkpoints have come: a log or a RocksDB MANIFEST that has
// lost its end looks whole. Thread-safe.
class DataFolder {
 public:
  static constexpr std::uint64_t kFormat = 1;

  // Lower bounds: each is written only after what it vouches for is durable.
  struct Witnessed {
    LogPosition position = 0;
    std::uint64_t checkpoint = 0;
  };

  // Makes the folder if need be, and locks it. A null `env` is the real file system.
  DataFolder(const std::filesystem::path& path, rocksdb::Env* env);
  ~DataFolder();

  // Reads the NODE file. In a folder that was never finished, first calls `create_stores`, which
  // must be safe to repeat. Comes before the members that use the file.
  void open(const std::function<void()>& create_stores);

  [[nodiscard]] rocksdb::Env& env() const { return env_; }
  [[nodiscard]] std::filesystem::path log_path() const { return path_ / "log"; }
  [[nodiscard]] std::filesystem::path pages_path() const { return path_ / "pages"; }
  [[nodiscard]] std::uint64_t disk_bytes() const;
  void sync_directory(const std::filesystem::path& path) const;

  [[nodiscard]] NodeId node_id() const { return node_; }
  [[nodiscard]] Witnessed witnessed() const;
  // Outlives the process at once, and a power cut after the next sync().
  void witness_position(LogPosition position);
  void witness_checkpoint(std::uint64_t number);
  void sync();

 private:
  [[nodiscard]] bool exists(const std::filesystem::path& path) const;
  void create(const std::function<void()>& create_stores) const;
  void rewrite();

  rocksdb::Env& env_;
  std::filesystem::path path_;
  rocksdb::FileLock* lock_ = nullptr;
  NodeId node_{};
  mutable std::mutex mutex_;
  std::unique_ptr<rocksdb::RandomRWFile> file_;
  Witnessed witnessed_;
};

}  // namespace bloomgrid::node
