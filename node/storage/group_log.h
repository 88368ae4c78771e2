#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <limits>
#include <mutex>
#include <optional>
#include <thread>

#include "common/base/latency.h"
#include "node/storage/log_store.h"

namespace bloomgrid::node {

// A place in the log. Bytes count from the checkpoint that this process started from.
struct LogPoint {
  LogPosition position = 0;
  std::uint64_t bytes = 0;

  void advance(std::size_t record_bytes) {
    // A record also takes as long to replay as this many bytes of keys do.
    constexpr std::uint64_t kRecordCostBytes = 128;
    ++position;
    bytes += record_bytes + kRecordCostBytes;
  }
};

// Group commit: one thread writes all that was appended since its last write, with one sync. A
// batch that the disk refuses is tried until it is written, so the log has no hole. Thread-safe.
class GroupLog {
 public:
  static constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

  // `end` is where recovery found that the log ends.
  GroupLog(LogStore& store, LogPoint end);
  // Writes what was appended, unless the disk refuses it.
  ~GroupLog();

  // As in Journal.
  [[nodiscard]] Status admit();
  LogPosition append(const LogRecord& record);
  void sync(Callback<Ok> done);
  [[nodiscard]] LogPosition synced_position() const;

  // Waits for a sync that hold_at() does not delay. Throws if it fails.
  void sync_now();
  // Delays writing, and so acknowledgements, while the log on disk is at least this large.
  void hold_at(std::uint64_t bytes);
  // Forgets the records up to `point`, which end() gave.
  void trim(LogPoint point);

  [[nodiscard]] LogPoint end() const;
  // Appended and not yet trimmed.
  [[nodiscard]] std::uint64_t bytes() const { return untrimmed_bytes_; }
  [[nodiscard]] const LatencyHistogram& sync_times() const { return sync_times_; }

 private:
  struct Waiter {
    LogPosition position = 0;
    Callback<Ok> done;
  };

  void run();
  [[nodiscard]] bool should_write() const;
  // Tells the waiters that the outcome concerns, with the lock released.
  void finish(std::unique_lock<std::mutex>& lock, LogPoint batch_end, const Status& outcome);

  LogStore& store_;
  std::atomic<std::uint64_t> untrimmed_bytes_;
  LatencyHistogram sync_times_;
  mutable std::mutex mutex_;
  std::condition_variable wake_;
  LogBatch pending_;
  LogPoint appended_;
  LogPoint synced_;
  std::uint64_t trimmed_bytes_ = 0;
  std::uint64_t hold_bytes_ = kNoLimit;
  LogPosition urgent_through_ = 0;
  std::deque<Waiter> waiters_;
  std::optional<Error> failure_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace bloomgrid::node
