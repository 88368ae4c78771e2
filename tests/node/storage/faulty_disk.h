#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace rocksdb {
class Env;
}

namespace bloomgrid::test {

// A folder's files by relative path. A folder within it is an entry whose path ends in a slash.
using Image = std::map<std::string, std::string>;

Image read_image(const std::filesystem::path& folder);
void write_image(const Image& image, const std::filesystem::path& folder);

// A file system for RocksDB over a real folder. It knows which bytes and directory entries have
// been synced, and can run out of space. What the folder holds at first counts
// as synced.
class FaultyDisk {
 public:
  explicit FaultyDisk(const std::filesystem::path& folder);
  ~FaultyDisk();

  [[nodiscard]] rocksdb::Env* env() const { return env_.get(); }

  // What a power cut now could leave: all that is synced, and as `seed` decides, none or the first
  // part of each file's other bytes and of each directory's other changes. Blocks that were
  // being written in place may be torn or garbage.
  [[nodiscard]] Image after_power_cut(std::uint64_t seed) const;
  // What a power cut now would leave at the least.
  [[nodiscard]] Image synced() const;

  // Writes to files whose path holds `part` take `bytes` more, then fail for lack of space.
  void limit_room(std::uint64_t bytes, const std::string& part = "");
  void lift_limit();
  void fail_syncs(bool failing, const std::string& part = "");

  // Called before each write and sync, on its thread, with words such as "sync NODE".
  using Watcher = std::function<void(const std::string& event)>;
  void watch(Watcher watcher);

 private:
  class FileSystem;
  std::shared_ptr<FileSystem> files_;
  std::unique_ptr<rocksdb::Env> env_;
};

}  // namespace bloomgrid::test
