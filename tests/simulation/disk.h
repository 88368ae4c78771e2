#pragma once

#include "node/memory/holdings.h"
#include "tests/simulation/timeline.h"

namespace bloomgrid::sim {

// What a node has on disk. Copying it is taking a backup.
struct Folder {
  struct Checkpoint;

  NodeId id{};
  std::shared_ptr<const Checkpoint> checkpoint;
  std::vector<std::shared_ptr<const node::LogRecord>> log;  // from position 1
};

enum class DiskState { kSound, kSlow, kHung, kFull };

// One run's journal in a folder. Syncs take time, and pages merged from peers reach the folder
// only by a checkpoint.
class Disk final : public node::Journal {
 public:
  Disk(Timeline& timeline, Process& process, Folder& folder, const DiskState& state)
      : timeline_(timeline), process_(process), folder_(folder), state_(state) {}

  // Loads the folder into empty holdings, which later checkpoints are taken of.
  void recover(node::Holdings& holdings);
  // Some of what was never synced may have been written all the same.
  void crash();

  [[nodiscard]] Status admit() override;
  node::LogPosition append(const node::LogRecord& record) override;
  void sync(Callback<Ok> done) override;
  [[nodiscard]] node::LogPosition synced_position() const override { return folder_.log.size(); }
  void checkpoint(Callback<Ok> done) override;

 private:
  [[nodiscard]] node::LogPosition end() const { return synced_position() + unsynced_.size(); }
  void write_through(node::LogPosition position);
  void write_later(node::LogPosition position, Callback<Ok> done);

  Timeline& timeline_;
  Process& process_;
  Folder& folder_;
  const DiskState& state_;
  const node::Holdings* holdings_ = nullptr;
  std::deque<std::shared_ptr<const node::LogRecord>> unsynced_;
};

}  // namespace bloomgrid::sim
