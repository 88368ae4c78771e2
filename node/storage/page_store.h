#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "node/storage/data_folder.h"
#include "node/storage/database.h"
#include "node/storage/manifest.h"

namespace rocksdb {
class SstFileWriter;
}

namespace bloomgrid::node {

// Checkpoints on disk: a database of the manifest and the bit pages. Pages lie in segments, table
// files that are written once and deleted whole, so RocksDB never copies a page.
class PageStore {
 public:
  PageStore(DataFolder& folder, std::uint64_t segment_bytes);

  [[nodiscard]] Database& database() { return database_; }
  [[nodiscard]] std::uint64_t segment_bytes() const { return segment_bytes_; }

  // Of the last checkpoint. Throws kDamaged if it is incomplete, another node's, or older than the
  // NODE file says.
  [[nodiscard]] Manifest read_manifest();
  // Visits a segment's pages, superseded ones too. Several threads may read at once.
  using PageVisitor = std::function<void(FilterId, PageId, std::span<const std::byte>)>;
  void read_segment(SegmentId segment, const PageVisitor& visit);
  // Witnesses the last checkpoint, and deletes the files that it does not need.
  void settle(const CheckpointHead& head);

  // The next checkpoint, in files that count for nothing until commit(). One at a time.
  class Draft {
   public:
    // Adds segments to `head`. Throws kStorage at once if the disk has no room for `page_bytes`.
    Draft(PageStore& store, CheckpointHead& head, std::uint64_t page_bytes);
    ~Draft();

    // Pages come in the order of filter and id. Returns the segment that took this one.
    SegmentId put(FilterId filter, PageId id, std::span<const std::byte> bytes);
    // Replaces `before` with `after` atomically, writing only the filters that differ.
    void commit(const Manifest& before, const Manifest& after);

   private:
    void begin_file();
    void end_file();

    PageStore& store_;
    CheckpointHead& head_;
    std::unique_ptr<rocksdb::SstFileWriter> file_;
    std::vector<std::string> paths_;
  };

 private:
  void delete_drafts();

  DataFolder& folder_;
  Database database_;
  const std::uint64_t segment_bytes_;
};

}  // namespace bloomgrid::node
