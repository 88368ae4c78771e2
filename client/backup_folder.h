#pragma once

#include <dirent.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/scheduler.h"

// A backup on disk: an export for each filter, and a manifest that is there only once they are all
// durable. These throw kInvalid, kStorage or kDamaged, naming the file.
namespace bloomgrid::client {

struct BackedUp {
  std::string name;
  std::uint64_t source = 0;  // as in its file's head
  std::optional<WallTime> expires_at;
};

// Of the manifest's entry with this index.
std::filesystem::path file_of(const std::filesystem::path& folder, std::size_t index,
                              std::string_view name);

// A folder that a backup is being written to, and that no other may use meanwhile.
class BackupFolder {
 public:
  // Makes it, or takes one that is empty or holds a backup that was never finished.
  explicit BackupFolder(std::filesystem::path path);

  void finish(const std::vector<BackedUp>& filters) const;

 private:
  const std::filesystem::path path_;
  std::unique_ptr<DIR, int (*)(DIR*)> lock_{nullptr, closedir};
};

std::vector<BackedUp> read_manifest(const std::filesystem::path& folder);

}  // namespace bloomgrid::client
