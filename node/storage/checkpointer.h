#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "node/memory/holdings.h"
#include "node/storage/group_log.h"
#include "node/storage/page_store.h"

namespace bloomgrid::node {

// The thread that decides when to checkpoint, and slows the log when checkpoints fall behind.
// Thread-safe.
class Checkpointer {
 public:
  // First deletes what the checkpoint `recovered` left behind, if its process did not.
  Checkpointer(Holdings& holdings, GroupLog& log, PageStore& store, CheckpointHead recovered,
               std::uint64_t min_log_bytes);
  // Gives up a checkpoint that is under way; those who wait for one get kUnavailable.
  ~Checkpointer();

  // Fails with kStorage while checkpoints fail and the log has reached its limit, and at once if
  // they have found damage.
  [[nodiscard]] Status admit();
  // As Journal::checkpoint.
  void request(Callback<Ok> done);
  // To be called after every append.
  void log_grew();
  // Has a checkpoint free the disk of dropped or closed bits before long.
  void reclaim_soon();

 private:
  using Clock = std::chrono::steady_clock;

  // Sizes of the log.
  struct Budget {
    std::uint64_t start_bytes = 0;     // a checkpoint starts here
    std::uint64_t headroom_bytes = 0;  // and this much more may come while it runs

    // A quarter of the headroom is there from the start; the checkpoint earns the rest.
    [[nodiscard]] std::uint64_t limit_bytes(double share_done) const;
  };

  void run(const CheckpointHead& recovered);
  [[nodiscard]] Budget budget() const;
  // The same, but with all its headroom even if the log is past the start already.
  [[nodiscard]] Budget budget_from_here() const;
  // Returns false when it is time to stop.
  bool wait_until_due();
  void write();
  void note_outcome(const Status& outcome, Clock::time_point began);

  Holdings& holdings_;
  GroupLog& log_;
  PageStore& store_;
  const std::uint64_t min_log_bytes_;
  std::atomic<std::uint64_t> wake_at_bytes_ = GroupLog::kNoLimit;
  std::atomic<std::uint64_t> refuse_at_bytes_ = GroupLog::kNoLimit;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<Callback<Ok>> requests_;
  std::optional<Clock::time_point> due_at_;
  Clock::time_point rested_at_;  // no checkpoint is run for the disk's sake before this
  std::optional<Error> failure_;
  std::thread thread_;
};

}  // namespace bloomgrid::node
