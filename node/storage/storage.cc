#include "node/storage/storage.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/units.h"
#include "node/storage/checkpointer.h"
#include "node/storage/data_folder.h"
#include "node/storage/group_log.h"
#include "node/storage/recovery.h"

namespace bloomgrid::node {
namespace {

// Files are a fraction of the smallest log, so that deleting by the file frees most of it.
std::uint64_t log_file_bytes(const StorageOptions& options) {
  return std::clamp<std::uint64_t>(options.min_checkpoint_bytes / 4, kPageBytes, 16 << 20);
}

}  // namespace

struct Storage::State final : Journal {
  explicit State(const StorageOptions& options)
      : folder(options.folder, options.env),
        log_store(folder, log_file_bytes(options)),
        page_store(folder, 2 * log_file_bytes(options)),
        holdings(options.max_memory_bytes, *this),
        recovered(load(options)),
        log(log_store, recovered.log_end),
        checkpointer(holdings, log, page_store, recovered.checkpoint,
                     options.min_checkpoint_bytes) {
    if (recovered.log_frees_bits) checkpointer.reclaim_soon();
  }

  Recovered load(const StorageOptions& options) try {
    folder.open([&] {
      log_store.create();
      page_store.database().create();
    });
    Recovered found = recover(holdings, page_store, log_store);
    log_store.resume_after(found.log_end.position);
    page_store.database().allow_writes();
    return found;
  } catch (const Error& error) {
    throw Error(error.code(),
                fmt::format("the data folder {} {}: {}", quote(options.folder.native()),
                            error.code() == ErrorCode::kDamaged ? "is damaged" : "cannot be loaded",
                            error.what()));
  }

  Status admit() override {
    const Status room = checkpointer.admit();
    return room.ok() ? log.admit() : room;
  }

  LogPosition append(const LogRecord& record) override {
    const LogPosition position = log.append(record);
    if (frees_bits(record)) checkpointer.reclaim_soon();
    checkpointer.log_grew();
    return position;
  }

  void sync(Callback<Ok> done) override { log.sync(std::move(done)); }
  [[nodiscard]] LogPosition synced_position() const override { return log.synced_position(); }
  void checkpoint(Callback<Ok> done) override { checkpointer.request(std::move(done)); }

  DataFolder folder;
  LogStore log_store;
  PageStore page_store;
  Holdings holdings;
  const Recovered recovered;
  GroupLog log;
  Checkpointer checkpointer;
};

Storage::Storage(const StorageOptions& options) : state_(std::make_unique<State>(options)) {}

Storage::~Storage() = default;

NodeId Storage::node_id() const { return state_->folder.node_id(); }

Holdings& Storage::holdings() { return state_->holdings; }

Journal& Storage::journal() { return *state_; }

std::uint64_t Storage::disk_bytes() const { return state_->folder.disk_bytes(); }

const LatencyHistogram& Storage::sync_times() const { return state_->log.sync_times(); }

}  // namespace bloomgrid::node
