#include "node/storage/page_store.h"

#include <fmt/core.h>
#include <rocksdb/db.h>
#include <rocksdb/sst_file_writer.h>

#include <map>

#include "common/base/units.h"
#include "node/storage/records.h"

namespace bloomgrid::node {
namespace {

// A key's first number is its segment. Segment 0 is the manifest: the head, then each filter.
constexpr SegmentId kManifestSegment = 0;
constexpr FilterId kHeadId{0};

std::string manifest_key(FilterId filter) { return key_of(kManifestSegment) + key_of(raw(filter)); }

std::string page_key(SegmentId segment, FilterId filter, PageId id) {
  return key_of(segment) + key_of(raw(filter)) + key_of(id.partition) + key_of(id.layer) +
         key_of(id.index);
}

// RocksDB ignores files so named.
constexpr std::string_view kDraftPrefix = "draft-";
constexpr std::string_view kWriteAction = "write a checkpoint";

}  // namespace

PageStore::PageStore(DataFolder& folder, std::uint64_t segment_bytes)
    : folder_(folder),
      database_(folder.env(), folder.pages_path()),
      segment_bytes_(segment_bytes) {}

Manifest PageStore::read_manifest() {
  Manifest manifest{.head = {.node = folder_.node_id()}};
  database_.scan(key_of(kManifestSegment), key_of(kManifestSegment + 1),
                 [&](std::string_view key, std::string_view value) {
                   if (key == manifest_key(kHeadId)) {
                     manifest.head = decode_head(value);
                   } else {
                     manifest.filters.push_back(decode_filter(value));
                   }
                 });
  const CheckpointHead& head = manifest.head;
  if (head.node != folder_.node_id()) {
    throw Error(ErrorCode::kDamaged, "the checkpoint belongs to another node");
  }
  if (const std::uint64_t witnessed = folder_.witnessed().checkpoint; head.number < witnessed) {
    throw Error(ErrorCode::kDamaged, fmt::format("checkpoint {} is lost", witnessed));
  }
  if (head.filters != manifest.filters.size()) {
    throw Error(ErrorCode::kDamaged, fmt::format("the checkpoint has {} of its {} filters",
                                                 manifest.filters.size(), head.filters));
  }
  return manifest;
}

void PageStore::read_segment(SegmentId segment, const PageVisitor& visit) {
  database_.scan(key_of(segment), key_of(segment + 1),
                 [&](std::string_view key, std::string_view value) {
                   const PageId id{.partition = static_cast<std::uint32_t>(number_in(key, 2)),
                                   .layer = static_cast<std::uint32_t>(number_in(key, 3)),
                                   .index = number_in(key, 4)};
                   visit(FilterId{number_in(key, 1)}, id, std::as_bytes(std::span(value)));
                 });
}

void PageStore::settle(const CheckpointHead& head) {
  delete_drafts();
  // Opening for writes makes durable a checkpoint that a killed process wrote but did not sync.
  database_.use([](rocksdb::DB& /*db*/) {});
  folder_.witness_checkpoint(head.number);
  folder_.sync();

  SegmentId gap = kManifestSegment + 1;
  const auto delete_gap_before = [&](SegmentId kept) {
    if (gap < kept) database_.delete_files(key_of(gap), key_of(kept));
    gap = kept + 1;
  };
  for (const auto& [segment, bytes] : head.segment_bytes) delete_gap_before(segment);
  delete_gap_before(head.last_segment + 1);
}

void PageStore::delete_drafts() {
  const std::string_view action = "delete an unfinished checkpoint";
  std::vector<std::string> names;
  rocks::check(folder_.env().GetChildren(folder_.pages_path(), &names), action);
  for (const std::string& name : names) {
    if (!name.starts_with(kDraftPrefix)) continue;
    rocks::check(folder_.env().DeleteFile(folder_.pages_path() / name), action);
  }
}

PageStore::Draft::Draft(PageStore& store, CheckpointHead& head, std::uint64_t page_bytes)
    : store_(store), head_(head) {
  // A leftover may be a second link to a live file, which writing to it would destroy.
  store.delete_drafts();
  // Trying in vain would take from the log what room is left.
  std::uint64_t free_bytes = 0;
  if (store.folder_.env().GetFreeSpace(store.folder_.pages_path(), &free_bytes).ok() &&
      free_bytes < page_bytes) {
    throw Error(ErrorCode::kStorage,
                fmt::format("no space for a checkpoint: it needs {}, and the disk has {} free",
                            format_bytes(page_bytes), format_bytes(free_bytes)));
  }
}

PageStore::Draft::~Draft() {
  file_.reset();
  for (const std::string& path : paths_)
    store_.folder_.env().DeleteFile(path).PermitUncheckedError();
}

SegmentId PageStore::Draft::put(FilterId filter, PageId id, std::span<const std::byte> bytes) {
  if (!file_) {
    begin_file();
    ++head_.last_segment;
  }
  const SegmentId segment = head_.last_segment;
  rocks::check(file_->Put(page_key(segment, filter, id),
                          {reinterpret_cast<const char*>(bytes.data()), bytes.size()}),
               kWriteAction);
  if ((head_.segment_bytes[segment] += bytes.size()) >= store_.segment_bytes_) end_file();
  return segment;
}

void PageStore::Draft::commit(const Manifest& before, const Manifest& after) {
  if (file_) end_file();

  std::map<FilterId, const StoredFilter*> changes;  // null where the filter is gone
  for (const StoredFilter& filter : before.filters) {
    if (after.find(filter.id) == nullptr) changes[filter.id] = nullptr;
  }
  for (const StoredFilter& filter : after.filters) {
    const StoredFilter* stored = before.find(filter.id);
    if (stored == nullptr || *stored != filter) changes[filter.id] = &filter;
  }
  begin_file();
  rocks::check(file_->Put(manifest_key(kHeadId), encode_head(after.head)), kWriteAction);
  for (const auto& [id, filter] : changes) {
    rocks::check(filter == nullptr ? file_->Delete(manifest_key(id))
                                   : file_->Put(manifest_key(id), encode_filter(*filter)),
                 kWriteAction);
  }
  end_file();

  rocksdb::IngestExternalFileOptions options;
  options.move_files = true;
  options.write_global_seqno = false;
  store_.database_.use(
      [&](rocksdb::DB& db) { rocks::check(db.IngestExternalFile(paths_, options), kWriteAction); });
  paths_.clear();
}

void PageStore::Draft::begin_file() {
  const rocksdb::Options& options = store_.database_.options();
  paths_.push_back(store_.folder_.pages_path() / fmt::format("{}{}", kDraftPrefix, paths_.size()));
  file_ = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(options), options, nullptr,
                                                   /*invalidate_page_cache=*/false);
  rocks::check(file_->Open(paths_.back()), kWriteAction);
}

void PageStore::Draft::end_file() {
  rocks::check(file_->Finish(), kWriteAction);
  file_.reset();
}

}  // namespace bloomgrid::node
