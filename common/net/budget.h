#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace bloomgrid::net {

class Ledger;

struct BudgetOptions {
  // On each port, so that one port's clients cannot shut another's out.
  std::uint64_t connections = 10'000;
  // A connection that holds more is ended.
  std::uint64_t connection_bytes = std::uint64_t{256} << 20;
  // Past this, the port that holds most loses its biggest holders.
  std::uint64_t total_bytes = std::uint64_t{256} << 20;
  // For a connection that holds nothing.
  std::chrono::milliseconds idle_timeout = std::chrono::hours(1);
  // For one whose peer is being waited for: to finish a request, or to take a reply.
  std::chrono::milliseconds slow_timeout = std::chrono::minutes(1);
};

// What all of a process's accepted connections may take together. Thread-safe.
class Budget {
 public:
  // Is told, on any thread, of connections that a limit has ended or turned away: at most once a
  // minute for each port and limit. Idle ones are not worth telling of.
  using Warn = std::function<void(const std::string&)>;

  Budget(const BudgetOptions& options, Warn warn);

  [[nodiscard]] std::uint64_t connections() const { return connections_; }
  // It may be a second old.
  [[nodiscard]] std::uint64_t held_bytes() const { return held_bytes_; }

 private:
  friend class Ledger;

  const BudgetOptions options_;
  const Warn warn_;
  std::atomic<std::uint64_t> connections_ = 0;
  std::atomic<std::uint64_t> held_bytes_ = 0;
  std::mutex mutex_;
  std::vector<Ledger*> ledgers_;  // under mutex_
};

}  // namespace bloomgrid::net
