#include "node/storage/group_log.h"

#include <pthread.h>

#include <chrono>
#include <vector>

#include "common/base/units.h"
#include "common/base/wait.h"

namespace bloomgrid::node {
namespace {

constexpr std::uint64_t kBacklogBytes = 24 << 20;
// Less than this waits for a sync(), so that a caller's records share one write.
constexpr std::uint64_t kUnpromptedWriteBytes = 1 << 20;
// This much gains nothing by waiting for more.
constexpr std::uint64_t kLargeBacklogBytes = 128 << 10;
constexpr std::chrono::milliseconds kRetryDelay(250);
constexpr std::chrono::milliseconds kSlowSync(2);

}  // namespace

GroupLog::GroupLog(LogStore& store, LogPoint end)
    : store_(store), untrimmed_bytes_(end.bytes), appended_(end), synced_(end), thread_([this] {
        run();
      }) {}

GroupLog::~GroupLog() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

Status GroupLog::admit() {
  const std::lock_guard lock(mutex_);
  if (failure_) return *failure_;
  if (appended_.bytes - synced_.bytes >= kBacklogBytes) {
    return Error(ErrorCode::kOverloaded,
                 "the disk is behind: " + format_bytes(kBacklogBytes) + " of changes are waiting");
  }
  return Ok{};
}

LogPosition GroupLog::append(const LogRecord& record) {
  const EncodedRecord encoded = encode_record(record);
  const std::lock_guard lock(mutex_);
  pending_.add(appended_.position + 1, encoded);
  appended_.advance(encoded.size());
  untrimmed_bytes_ = appended_.bytes - trimmed_bytes_;
  if (should_write()) wake_.notify_one();
  return appended_.position;
}

void GroupLog::sync(Callback<Ok> done) {
  std::unique_lock lock(mutex_);
  if (synced_.position < appended_.position && !failure_) {
    waiters_.push_back({appended_.position, std::move(done)});
    const bool worth_a_sync = appended_.bytes - synced_.bytes >= kLargeBacklogBytes;
    lock.unlock();
    wake_.notify_one();
    // On a shared core, the disk then works while the caller goes on.
    if (worth_a_sync) std::this_thread::yield();
    return;
  }
  const Status outcome = failure_ ? Status(*failure_) : Ok{};
  lock.unlock();
  done(outcome);
}

LogPosition GroupLog::synced_position() const {
  const std::lock_guard lock(mutex_);
  return synced_.position;
}

void GroupLog::sync_now() {
  wait_for<Ok>([this](auto done) {
    sync(done);
    const std::lock_guard lock(mutex_);
    urgent_through_ = appended_.position;
    wake_.notify_one();
  });
}

void GroupLog::hold_at(std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  hold_bytes_ = bytes;
  if (should_write()) wake_.notify_one();
}

void GroupLog::trim(LogPoint point) {
  store_.trim(point.position);
  const std::lock_guard lock(mutex_);
  trimmed_bytes_ = point.bytes;
  untrimmed_bytes_ = appended_.bytes - trimmed_bytes_;
  if (should_write()) wake_.notify_one();
}

LogPoint GroupLog::end() const {
  const std::lock_guard lock(mutex_);
  return appended_;
}

bool GroupLog::should_write() const {
  if (synced_.position < urgent_through_) return true;
  if (synced_.bytes - trimmed_bytes_ >= hold_bytes_) return false;
  return !waiters_.empty() || appended_.bytes - synced_.bytes >= kUnpromptedWriteBytes;
}

void GroupLog::run() {
  pthread_setname_np(pthread_self(), "log");
  // On a core that it shares with an event loop, this thread then does not cut in when woken, but
  // lets the loop append all that has arrived: a third fewer syncs under load.
  const sched_param no_priority{};
  pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);
  LogBatch batch;
  LogPoint batch_end;
  std::unique_lock lock(mutex_);
  while (true) {
    if (failure_) {
      wake_.wait_for(lock, kRetryDelay, [&] { return stopping_; });
    } else {
      wake_.wait(lock, [&] { return stopping_ || should_write(); });
      if (synced_.position == appended_.position) return;
      batch.clear();
      std::swap(batch, pending_);
      appended_.bytes += batch.overhead_bytes();
      untrimmed_bytes_ = appended_.bytes - trimmed_bytes_;
      batch_end = appended_;
    }
    lock.unlock();
    const auto started = std::chrono::steady_clock::now();
    const Status outcome = attempt([&] {
      store_.write(batch);
      return Ok{};
    });
    const Duration taken = std::chrono::steady_clock::now() - started;
    sync_times_.record(taken);
    lock.lock();
    finish(lock, batch_end, outcome);
    // Those just answered are about to ask again, and would otherwise wait out two slow syncs.
    if (taken > kSlowSync && !waiters_.empty() &&
        appended_.bytes - synced_.bytes < kLargeBacklogBytes) {
      wake_.wait_for(lock, std::min<Duration>(taken / 8, kSlowSync), [&] { return stopping_; });
    }
    if (stopping_ && failure_) return;
  }
}

void GroupLog::finish(std::unique_lock<std::mutex>& lock, LogPoint batch_end,
                      const Status& outcome) {
  if (outcome.ok()) {
    synced_ = batch_end;
    failure_.reset();
  } else {
    failure_ = outcome.error();
  }
  std::vector<Callback<Ok>> answered;
  while (!waiters_.empty() && (failure_ || waiters_.front().position <= synced_.position)) {
    answered.push_back(std::move(waiters_.front().done));
    waiters_.pop_front();
  }
  lock.unlock();
  for (const Callback<Ok>& done : answered) done(outcome);
  answered.clear();
  lock.lock();
}

}  // namespace bloomgrid::node
