#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/scheduler.h"
#include "common/net/budget.h"

// How connections are held to a Budget. Reads and writes only note what they do, in their own
// loop's memory; a periodic sweep finds the timeouts.
namespace bloomgrid::net {

// What the ledgers of one listener share.
struct Port {
  std::shared_ptr<Budget> budget;
  std::uint16_t number = 0;
  std::atomic<std::uint64_t> connections = 0;
  std::mutex mutex;
  std::map<std::string_view, Instant> quiet_until;  // for each limit's warning; under mutex
};

// Makes a connection's reads and writes fail, destroys nothing, and returns the peer's address.
using EndConnection = std::function<std::string()>;

class Account;

// One port's connections on one loop. Used on that loop.
class Ledger : public std::enable_shared_from_this<Ledger> {
 public:
  Ledger(Scheduler& scheduler, std::shared_ptr<Port> port);
  ~Ledger();

  // kOverloaded if the port is full.
  Result<std::shared_ptr<Account>> open(EndConnection end);

 private:
  friend class Account;

  void close(Account& account);
  void change(Account& account, std::uint64_t bytes);
  // `limit` is a constant that says which was passed, or empty if nobody need know.
  void end(Account& account, std::string_view limit);
  void warn(std::string_view limit, std::string_view event);
  void publish();
  void relieve();
  [[nodiscard]] Ledger& fullest() const;
  void sweep_later();

  Scheduler& scheduler_;
  const std::shared_ptr<Port> port_;
  Budget& budget_;
  const std::uint64_t most_connections_;
  const std::uint64_t most_drift_bytes_;  // between held_bytes_ and published_bytes_
  std::list<Account*> accounts_;
  std::uint64_t held_bytes_ = 0;
  std::atomic<std::uint64_t> published_bytes_ = 0;
  std::atomic<bool> asked_to_relieve_ = false;
  bool sweeping_ = false;
};

// One connection's entry in a ledger.
class Account {
 public:
  Account(std::shared_ptr<Ledger> ledger, EndConnection end)
      : ledger_(std::move(ledger)), end_(std::move(end)) {}
  ~Account() { ledger_->close(*this); }

  // As in Stream.
  void hold(std::uint64_t bytes) {
    if (bytes != held_bytes_ && end_) ledger_->change(*this, bytes);
  }
  void set_working(bool working) { working_ = working; }

  void set_reading(bool reading) { reading_ = reading; }
  // A write that begins, or that gets anywhere, is progress.
  void set_writing(bool writing) {
    writing_ = writing;
    moved_bytes_ = kProgressBytes;
  }
  void note_moved(std::uint64_t bytes) { moved_bytes_ += bytes; }

 private:
  friend class Ledger;

  // Less than this does not put a timeout off, so that a trickle cannot keep a request open.
  static constexpr std::uint64_t kProgressBytes = 4096;

  [[nodiscard]] bool idle() const { return held_bytes_ == 0 && !writing_ && !working_; }
  [[nodiscard]] bool times_out(Duration elapsed, const BudgetOptions& options);

  const std::shared_ptr<Ledger> ledger_;
  EndConnection end_;  // null once it has been called
  std::list<Account*>::iterator place_;
  std::uint64_t held_bytes_ = 0;
  std::uint64_t moved_bytes_ = 0;  // since quiet_ was zero
  Duration quiet_{};
  bool working_ = false;
  bool reading_ = false;
  bool writing_ = false;
};

}  // namespace bloomgrid::net
