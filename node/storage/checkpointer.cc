#include "node/storage/checkpointer.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "node/storage/checkpoint.h"

namespace bloomgrid::node {
namespace {

// A checkpoint starts when the log is this share of the changed pages. More would lengthen a
// restart; less would write the pages more often.
constexpr double kLogPerDirtyByte = 0.5;
// Drops that come together share one checkpoint. It is also the pause after a failure.
constexpr std::chrono::milliseconds kGatherDelay(500);
// Checkpoints that only free the disk, or keep failing, take a small share of the time.
constexpr int kRestPerWork = 5;

Error stopping_error() { return {ErrorCode::kUnavailable, "the node is stopping"}; }

}  // namespace

std::uint64_t Checkpointer::Budget::limit_bytes(double share_done) const {
  const double share = 0.25 + 0.75 * share_done;
  return start_bytes + static_cast<std::uint64_t>(share * static_cast<double>(headroom_bytes));
}

Checkpointer::Checkpointer(Holdings& holdings, GroupLog& log, PageStore& store,
                           CheckpointHead recovered, std::uint64_t min_log_bytes)
    : holdings_(holdings), log_(log), store_(store), min_log_bytes_(min_log_bytes) {
  // Adds may come before the thread has tidied up, or even begun.
  log_.hold_at(budget_from_here().limit_bytes(0));
  thread_ = std::thread([this, head = std::move(recovered)] { run(head); });
}

Checkpointer::~Checkpointer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

Status Checkpointer::admit() {
  if (log_.bytes() < refuse_at_bytes_) return Ok{};
  const std::lock_guard lock(mutex_);
  if (!failure_) return Ok{};
  const std::string cause = failure_->code() == ErrorCode::kDamaged ? "the data folder is damaged: "
                                                                    : "the log is at its limit: ";
  return Error(ErrorCode::kStorage, cause + failure_->what());
}

void Checkpointer::request(Callback<Ok> done) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    return done(stopping_error());
  }
  requests_.push_back(std::move(done));
  wake_.notify_one();
}

void Checkpointer::log_grew() {
  if (log_.bytes() < wake_at_bytes_) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_one();
}

void Checkpointer::reclaim_soon() {
  const std::lock_guard lock(mutex_);
  if (due_at_) return;
  due_at_ = Clock::now() + kGatherDelay;
  wake_.notify_one();
}

void Checkpointer::run(const CheckpointHead& recovered) {
  pthread_setname_np(pthread_self(), "checkpoint");
  const Status settled = attempt([&] {
    store_.settle(recovered);
    log_.trim({.position = recovered.position});
    return Ok{};
  });
  note_outcome(settled, Clock::now());

  while (wait_until_due()) write();

  std::unique_lock lock(mutex_);
  const auto unanswered = std::exchange(requests_, {});
  lock.unlock();
  for (const Callback<Ok>& done : unanswered) done(stopping_error());
}

Checkpointer::Budget Checkpointer::budget() const {
  std::uint64_t dirty_bytes = 0;
  for (const auto& filter : holdings_.all()) {
    const std::shared_lock lock(filter->closing);
    dirty_bytes += filter->bits.dirty_bytes();
  }
  const auto share =
      static_cast<std::uint64_t>(kLogPerDirtyByte * static_cast<double>(dirty_bytes));
  return {.start_bytes = std::max(share, min_log_bytes_),
          .headroom_bytes = std::max(share * 2 / 5, min_log_bytes_)};
}

Checkpointer::Budget Checkpointer::budget_from_here() const {
  Budget pace = budget();
  pace.start_bytes = std::max(pace.start_bytes, log_.bytes());
  return pace;
}

bool Checkpointer::wait_until_due() {
  while (!stopping_) {
    Budget next = budget();
    std::unique_lock lock(mutex_);
    if (failure_) {
      // Refusals take the place of delays, until a retry succeeds. A damaged folder will not open
      // again, so nothing more is acknowledged on it.
      refuse_at_bytes_ = failure_->code() == ErrorCode::kDamaged ? 0 : next.limit_bytes(1);
      log_.hold_at(GroupLog::kNoLimit);
    } else {
      if (log_.bytes() >= next.start_bytes) return true;
      // Counting dirty pages visits every filter, so it is not done at every step of the log.
      next.start_bytes = std::max(next.start_bytes, log_.bytes() + min_log_bytes_ / 8);
      wake_at_bytes_ = next.start_bytes;
      log_.hold_at(next.limit_bytes(0));
    }
    while (!stopping_ && log_.bytes() < wake_at_bytes_) {
      if (!requests_.empty()) return true;
      if (!due_at_) {
        wake_.wait(lock);
      } else if (wake_.wait_until(lock, std::max(*due_at_, rested_at_)) ==
                 std::cv_status::timeout) {
        return true;
      }
    }
  }
  return false;
}

void Checkpointer::write() {
  std::unique_lock lock(mutex_);
  const auto requests = std::exchange(requests_, {});
  due_at_.reset();
  wake_at_bytes_ = GroupLog::kNoLimit;
  lock.unlock();

  const Clock::time_point began = Clock::now();
  const Budget pace = budget_from_here();
  const auto progress = [&](double share_done) {
    if (stopping_) throw stopping_error();
    log_.hold_at(pace.limit_bytes(share_done));
    // An event loop that shares this core then waits for one page, not for a whole time slice.
    std::this_thread::yield();
  };
  const Status outcome = attempt([&] {
    progress(0);
    write_checkpoint(holdings_, log_, store_, progress);
    return Ok{};
  });
  note_outcome(outcome, began);
  for (const Callback<Ok>& done : requests) done(outcome);
}

void Checkpointer::note_outcome(const Status& outcome, Clock::time_point began) {
  // Only this thread changes `failure_`.
  if (outcome.ok() && failure_) log::info("checkpoints succeed again");
  if (!outcome.ok() && !failure_ && !stopping_) {
    log::warn("a checkpoint failed, and will be tried again: {}", outcome.error().what());
  }
  const Clock::time_point now = Clock::now();
  const std::lock_guard lock(mutex_);
  rested_at_ = now + kRestPerWork * (now - began);
  if (outcome.ok()) {
    failure_.reset();
    refuse_at_bytes_ = GroupLog::kNoLimit;
  } else {
    failure_ = outcome.error();
    due_at_ = now + kGatherDelay;
  }
}

}  // namespace bloomgrid::node
