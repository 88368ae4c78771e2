#include <fmt/core.h>
#include <malloc.h>
#include <sys/resource.h>

#include <map>

#include "common/base/units.h"
#include "common/net/ledger.h"

namespace bloomgrid::net {
namespace {

constexpr auto kWarningInterval = std::chrono::minutes(1);
constexpr std::string_view kPortIsFull = "the port is full (--max-connections, ulimit -Hn)";
constexpr std::string_view kHoldsTooMuch = "too much is buffered for it (--max-buffered-each)";
constexpr std::string_view kHoldsMost = "too much is buffered in all (--max-buffered)";
constexpr std::string_view kTooSlow = "it is too slow to log in, send or read (--slow-timeout)";

// With its three ports full, a process still has descriptors for its files and its peers.
std::uint64_t descriptors_for_a_port() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur / 10 * 3;
}

}  // namespace

// Left to itself, glibc keeps freed buffers of up to 32 MiB, and ending a hoarder gives little
// back.
Budget::Budget(const BudgetOptions& options, Warn warn)
    : options_(options), warn_(std::move(warn)) {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

Ledger::Ledger(Scheduler& scheduler, std::shared_ptr<Port> port)
    : scheduler_(scheduler),
      port_(std::move(port)),
      budget_(*port_->budget),
      most_connections_(std::min(budget_.options_.connections, descriptors_for_a_port())),
      most_drift_bytes_(std::min(budget_.options_.total_bytes / 64, std::uint64_t{1} << 20)) {
  const std::lock_guard lock(budget_.mutex_);
  budget_.ledgers_.push_back(this);
}

Ledger::~Ledger() {
  publish();
  const std::lock_guard lock(budget_.mutex_);
  std::erase(budget_.ledgers_, this);
}

Result<std::shared_ptr<Account>> Ledger::open(EndConnection end) {
  if (++port_->connections > most_connections_) {
    --port_->connections;
    warn(kPortIsFull, "turned a connection away");
    return Error(ErrorCode::kOverloaded, fmt::format("this port takes at most {} connections",
                                                     format_count(most_connections_)));
  }
  ++budget_.connections_;
  auto account = std::make_shared<Account>(shared_from_this(), std::move(end));
  account->place_ = accounts_.insert(accounts_.end(), account.get());
  sweep_later();
  return account;
}

void Ledger::close(Account& account) {
  account.hold(0);
  accounts_.erase(account.place_);
  --port_->connections;
  --budget_.connections_;
}

void Ledger::change(Account& account, std::uint64_t bytes) {
  if (bytes > budget_.options_.connection_bytes) return end(account, kHoldsTooMuch);
  // Each timeout runs from when it begins to apply.
  if (bytes == 0 || account.held_bytes_ == 0) account.note_moved(Account::kProgressBytes);
  held_bytes_ += bytes - std::exchange(account.held_bytes_, bytes);
  const std::uint64_t published = published_bytes_.load(std::memory_order_relaxed);
  if (held_bytes_ > published + most_drift_bytes_) relieve();
  if (held_bytes_ + most_drift_bytes_ < published) publish();
}

void Ledger::end(Account& account, std::string_view limit) {
  held_bytes_ -= std::exchange(account.held_bytes_, 0);
  publish();
  if (!account.end_) return;
  const std::string peer = std::exchange(account.end_, nullptr)();
  if (!limit.empty()) warn(limit, "ended a connection from " + peer);
}

void Ledger::warn(std::string_view limit, std::string_view event) {
  if (!budget_.warn_) return;
  std::unique_lock lock(port_->mutex);
  Instant& quiet_until = port_->quiet_until[limit];
  if (scheduler_.now() < quiet_until) return;
  quiet_until = scheduler_.now() + kWarningInterval;
  lock.unlock();
  budget_.warn_(fmt::format("port {} {}: {}", port_->number, event, limit));
}

void Ledger::publish() {
  budget_.held_bytes_ += held_bytes_ - published_bytes_.exchange(held_bytes_);
}

// Ends connections until the total is within the budget, or it is another ledger's turn to.
void Ledger::relieve() {
  publish();
  while (budget_.held_bytes_ > budget_.options_.total_bytes) {
    const std::lock_guard lock(budget_.mutex_);
    Ledger& payer = fullest();
    if (&payer != this) {
      if (payer.asked_to_relieve_.exchange(true)) return;
      return payer.scheduler_.post([weak = payer.weak_from_this()] {
        const auto ledger = weak.lock();
        if (!ledger) return;
        ledger->asked_to_relieve_ = false;
        ledger->relieve();
      });
    }
    if (held_bytes_ == 0) return;
    end(**std::ranges::max_element(accounts_, {}, &Account::held_bytes_), kHoldsMost);
  }
}

// Of the port that holds most. So clients that flood their port cost the nodes' port nothing.
Ledger& Ledger::fullest() const {
  std::map<const Port*, std::uint64_t> by_port;
  for (const Ledger* it : budget_.ledgers_) by_port[it->port_.get()] += it->published_bytes_;
  return **std::ranges::max_element(budget_.ledgers_, {}, [&](const Ledger* it) {
    return std::pair(by_port[it->port_.get()], it->published_bytes_.load());
  });
}

// Time is counted in sweeps, so that peers are not blamed for a pause of this process.
void Ledger::sweep_later() {
  if (accounts_.empty() || std::exchange(sweeping_, true)) return;
  const BudgetOptions& options = budget_.options_;
  const Duration period =
      std::min<Duration>({options.idle_timeout, options.slow_timeout, std::chrono::seconds(4)}) / 4;
  scheduler_.after(period, [this, self = weak_from_this(), period] {
    const auto alive = self.lock();
    if (!alive) return;
    for (Account* account : accounts_) {
      if (account->times_out(period, budget_.options_))
        end(*account, account->idle() ? "" : kTooSlow);
    }
    relieve();
    sweeping_ = false;
    sweep_later();
  });
}

bool Account::times_out(Duration elapsed, const BudgetOptions& options) {
  const bool awaits_peer = writing_ || (reading_ && !working_);
  if (moved_bytes_ >= kProgressBytes || !(idle() || awaits_peer)) {
    moved_bytes_ = 0;
    quiet_ = {};
    return false;
  }
  quiet_ += elapsed;
  return quiet_ > (idle() ? options.idle_timeout : options.slow_timeout);
}

}  // namespace bloomgrid::net
