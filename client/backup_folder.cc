#include "client/backup_folder.h"

#include <bloomgrid/limits.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <algorithm>

#include "common/base/files.h"
#include "common/base/units.h"
#include "common/embedded/filter_file.h"

namespace bloomgrid::client {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManifest = "MANIFEST";
// Made first, filled last, and then renamed.
constexpr std::string_view kUnfinished = "UNFINISHED";
constexpr std::string_view kExtension = ".bloom";

}  // namespace

// As much of the name as is safe in any file system, for people to find it by.
fs::path file_of(const fs::path& folder, std::size_t index, std::string_view name) {
  std::string hint(name.substr(0, 40));
  const auto unsafe = [](char c) {
    return (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && c != '-';
  };
  std::ranges::replace_if(hint, unsafe, '_');
  return folder / fmt::format("{}-{}{}", index + 1, hint, kExtension);
}

BackupFolder::BackupFolder(fs::path path) : path_(std::move(path)) {
  try {
    fs::create_directories(path_);
    lock_.reset(opendir(path_.c_str()));
    if (lock_ && flock(dirfd(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      throw Error(ErrorCode::kInvalid,
                  "another backup is being written to " + quote(path_.native()));
    }
    const bool unfinished = fs::exists(path_ / kUnfinished);
    std::vector<fs::path> leftovers;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
      const fs::path& file = entry.path();
      if (file.filename() == "lost+found" || file.filename() == kUnfinished) continue;
      if (!unfinished || file.extension() != kExtension) {
        throw Error(ErrorCode::kInvalid,
                    fmt::format("{} is not empty: a backup goes into a folder of its own",
                                quote(path_.native())));
      }
      leftovers.push_back(file);
    }
    for (const fs::path& file : leftovers) fs::remove(file);
  } catch (const fs::filesystem_error& failure) {
    throw file_error("use", path_, failure.code());
  }
  write_file(path_ / kUnfinished, [](std::ostream&) {});
}

void BackupFolder::finish(const std::vector<BackedUp>& filters) const {
  write_file(path_ / kUnfinished, [&](std::ostream& output) {
    embedded::FileWriter manifest(output, embedded::FileKind::kManifest);
    manifest.word(filters.size());
    for (const BackedUp& filter : filters) {
      manifest.text(filter.name);
      manifest.word(filter.source);
      manifest.word(filter.expires_at.value_or(WallTime()).time_since_epoch().count());
    }
    manifest.finish();
  });
  rename_once_synced(path_ / kUnfinished, path_ / kManifest);
}

std::vector<BackedUp> read_manifest(const fs::path& folder) {
  if (std::error_code unreadable; fs::exists(folder / kUnfinished, unreadable)) {
    throw Error(ErrorCode::kDamaged,
                fmt::format("the backup in {} was never finished", quote(folder.native())));
  }
  std::vector<BackedUp> filters;
  read_file(folder / kManifest, [&](std::istream& input) {
    embedded::FileReader manifest(input);
    if (manifest.kind() != embedded::FileKind::kManifest)
      throw Error(ErrorCode::kDamaged, "it is not a manifest");
    for (std::uint64_t left = manifest.word(); left > 0; --left) {
      BackedUp& filter =
          filters.emplace_back(BackedUp{manifest.text(limits::kNameBytes), manifest.word()});
      if (const std::uint64_t millis = manifest.word(INT64_MAX); millis != 0)
        filter.expires_at.emplace(WallTime::duration(millis));
    }
    manifest.finish();
  });
  return filters;
}

}  // namespace bloomgrid::client
