#pragma once

#include <bloomgrid/error.h>

#include <filesystem>
#include <functional>
#include <iosfwd>

// Users' files as streams, with failures that name the file and the system's reason.
namespace bloomgrid {

// kStorage: "cannot VERB PATH: CAUSE".
Error file_error(std::string_view verb, const std::filesystem::path& path, std::error_code cause);

// A kDamaged that `read` throws gets the file's name too.
void read_file(const std::filesystem::path& path, const std::function<void(std::istream&)>& read);
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

// Syncs all that has been written to the file system, then renames within one folder, durably.
void rename_once_synced(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace bloomgrid
