#include "common/base/files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <fstream>

#include "common/base/units.h"

namespace bloomgrid {
namespace {

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

Error file_error(std::string_view verb, const std::filesystem::path& path, std::error_code cause) {
  return {ErrorCode::kStorage,
          fmt::format("cannot {} {}: {}", verb, quote(path.native()), cause.message())};
}

void read_file(const std::filesystem::path& path, const std::function<void(std::istream&)>& read) {
  std::ifstream input(path, std::ios::binary);
  if (!input) throw file_error("open", path, last_error());
  input.exceptions(std::ios::badbit);
  try {
    read(input);
  } catch (const std::ios::failure& failure) {
    throw file_error("read", path, failure.code());
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDamaged) throw;
    throw Error(error.code(), fmt::format("{}: {}", quote(path.native()), error.what()));
  }
}

void write_file(const std::filesystem::path& path,
                const std::function<void(std::ostream&)>& write) {
  std::ofstream output(path, std::ios::binary);
  try {
    output.exceptions(std::ios::badbit | std::ios::failbit);
    write(output);
    output.close();
  } catch (const std::ios::failure&) {
    throw file_error("write", path, last_error());
  }
}

void rename_once_synced(const std::filesystem::path& from, const std::filesystem::path& to) {
  const int folder =
      open(std::filesystem::absolute(to).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const bool done = folder >= 0 && syncfs(folder) == 0 && rename(from.c_str(), to.c_str()) == 0 &&
                    fsync(folder) == 0;
  const std::error_code cause = last_error();
  if (folder >= 0) close(folder);
  if (!done) throw file_error("write", to, cause);
}

}  // namespace bloomgrid
