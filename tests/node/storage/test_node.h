#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "node/storage/storage.h"
#include "tests/node/memory/holdings_support.h"
#include "tests/node/storage/faulty_disk.h"
#include "tests/support/scratch_dir.h"

namespace bloomgrid::test {

inline constexpr FilterId kFilter{7};
inline constexpr FilterId kOther{8};
// As a smallest log: leaves checkpoints to the test.
inline constexpr std::uint64_t kLargeLog = 64 << 20;
// As a smallest log: makes checkpoints frequent, and files of a page or two.
inline constexpr std::uint64_t kSmallLog = 64 << 10;

// A Storage in a folder of its own on a FaultyDisk, with calls that wait and throw.
class TestNode {
 public:
  // Not started yet.
  explicit TestNode(const Image& image = {});

  void start(std::uint64_t min_checkpoint_bytes = kLargeLog);
  // Leaves the log as a killed process does.
  void stop() { storage_.reset(); }

  [[nodiscard]] node::StorageOptions& options() { return options_; }
  [[nodiscard]] FaultyDisk& disk() { return *disk_; }
  [[nodiscard]] node::Storage& storage() { return *storage_; }
  [[nodiscard]] node::Holdings& holdings() { return storage_->holdings(); }
  [[nodiscard]] node::Journal& journal() { return storage_->journal(); }
  [[nodiscard]] const std::filesystem::path& path() const { return folder_.path(); }
  [[nodiscard]] Image image() const { return read_image(path()); }
  [[nodiscard]] std::size_t state() { return fingerprint(holdings()); }

  std::future<Status> begin_sync();
  std::future<Status> begin_checkpoint();
  void sync() { *begin_sync().get(); }
  void checkpoint() { *begin_checkpoint().get(); }
  void create(FilterId filter, std::uint64_t capacity, std::uint32_t partitions = 1);
  // Admits, adds and syncs random_keys(seed, count).
  void add(FilterId filter, std::uint64_t seed, std::size_t count);

 private:
  ScratchDir folder_;
  std::unique_ptr<FaultyDisk> disk_;
  node::StorageOptions options_;
  std::unique_ptr<node::Storage> storage_;
};

// The fingerprint of a node that starts from `image`. Throws if it refuses.
std::size_t state_of(const Image& image);

// The paths that begin and end so, in order.
std::vector<std::string> files_in(const Image& image, const std::string& prefix,
                                  const std::string& suffix = "");

// Whether `condition` comes true within half a minute.
bool eventually(const std::function<bool()>& condition);

}  // namespace bloomgrid::test
