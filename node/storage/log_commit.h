#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "node/memory/journal.h"
#include "node/storage/records.h"

// A commit is records that count together or not at all. Its bytes are little-endian words and
// records:
//
//   checksum | first position | size of the body | body | zeros up to a whole block
//
// The body is each record's size, then its bytes. The checksum is XXH3 from the position to the
// body's end, seeded with the node's id.
namespace bloomgrid::node {

// A power cut may ruin all of a block that is being written, so no two commits share one.
inline constexpr std::size_t kLogBlockBytes = 4096;

// A commit in the making.
class LogBatch {
 public:
  // Positions must be consecutive.
  void add(LogPosition position, const EncodedRecord& record);
  // Keeps the memory for the next batch.
  void clear() { bytes_.clear(); }
  // The commit's blocks. Nothing may be added afterwards.
  std::string_view seal(NodeId node);

  [[nodiscard]] LogPosition first() const { return first_; }
  [[nodiscard]] LogPosition last() const { return last_; }
  // What the commit takes on disk beyond its records.
  [[nodiscard]] std::uint64_t overhead_bytes() const;

 private:
  std::string bytes_;
  std::uint64_t body_bytes_ = 0;
  std::uint64_t record_bytes_ = 0;
  LogPosition first_ = 0;
  LogPosition last_ = 0;
};

struct LogCommit {
  LogPosition first = 0;
  std::vector<std::string_view> records;
  std::size_t disk_bytes = 0;
};

// The commit that `bytes` begin with, if it is whole and is that node's.
std::optional<LogCommit> read_commit(std::string_view bytes, NodeId node);

}  // namespace bloomgrid::node
