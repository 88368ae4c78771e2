#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "node/storage/data_folder.h"
#include "node/storage/log_commit.h"
#include "node/storage/log_file.h"

namespace bloomgrid::node {

// The log on disk: files of commits, each named after its first position. A process writes only to
// files that it began, so whatever a crash left unfinished stays at a file's end. One thread may
// write while another trims.
class LogStore {
 public:
  using Visitor = std::function<void(LogPosition, std::string_view record)>;

  // The log is kept in files of about `file_bytes`.
  LogStore(DataFolder& folder, std::uint64_t file_bytes);

  // Makes an empty log, unless there is one.
  void create();
  // Visits the records after `position`, in order, and returns how many bytes of their files are
  // not records. Throws kDamaged at a hole, and if the log ends before the NODE file says it does.
  std::uint64_t read_after(LogPosition position, const Visitor& visit) const;
  // Makes durable the log that was read, which ends at `end`. Comes before write() and trim().
  void resume_after(LogPosition end);
  // Returns once the batch is synced. After a failure, the same batch must come next.
  void write(LogBatch& batch);
  // Deletes the files that hold no record after `position`, which must have been written.
  void trim(LogPosition position);

 private:
  struct File {
    std::filesystem::path path;
    LogPosition first = 0;
    LogPosition next_first = 0;  // of the file that follows; the highest position if none does
  };

  // In order.
  [[nodiscard]] std::vector<File> list_files() const;
  // Visits its records, and returns how many of its bytes are not records.
  [[nodiscard]] std::uint64_t read_file(const File& file, std::string_view bytes,
                                        const Visitor& visit) const;

  DataFolder& folder_;
  const std::uint64_t file_bytes_;
  std::mutex mutex_;
  LogPosition begun_ = 0;  // the last position given to write(), under `mutex_`
  // These are write()'s, except that trim() closes the file once it is given `begun_`.
  std::optional<LogFile> live_;
  bool live_is_witnessed_ = false;
  LogPosition synced_ = 0;
};

}  // namespace bloomgrid::node
