#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

namespace rocksdb {
class Env;
class RandomRWFile;
}  // namespace rocksdb

namespace bloomgrid::node {

// A log file that is being written. It keeps zeros written ahead of its commits, because a sync
// takes half the time when the file system has no new blocks or size to record.
class LogFile {
 public:
  // Replaces any file at `path`. It is full at `full_bytes`, a whole number of blocks.
  LogFile(rocksdb::Env& env, const std::filesystem::path& path, std::uint64_t full_bytes);
  ~LogFile();

  // Returns once a sealed commit is synced. After a failure, the next one takes its place.
  void append(std::string_view commit);
  [[nodiscard]] bool is_full() const { return end_ >= full_bytes_; }

 private:
  void write_zeros_from(std::uint64_t offset);

  const std::uint64_t full_bytes_;
  std::unique_ptr<rocksdb::RandomRWFile> file_;
  std::uint64_t end_ = 0;        // of the commits
  std::uint64_t zeros_end_ = 0;  // of the zeros that were last written
};

}  // namespace bloomgrid::node
