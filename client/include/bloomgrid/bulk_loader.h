#pragma once

#include <bloomgrid/remote_filter.h>

#include <deque>

namespace bloomgrid {

// Adds any number of keys in bounded memory, keeping several batches in flight. Keys are durable
// only once flush() has returned. After a failure, adding the same keys again is safe. Not
// thread-safe.
class BulkLoader {
 public:
  struct Totals {
    std::uint64_t keys = 0;   // that are durable
    std::uint64_t added = 0;  // of those, the ones that were new
  };

  explicit BulkLoader(Filter filter) : filter_(std::move(filter)) {}

  // Waits while the pipeline is full. Throws if an earlier key has failed.
  void add(const Key& key) {
    batch_.push_back(key);
    if (batch_.size() == kBatchKeys || batch_.byte_count() >= kBatchBytes) send_batch();
  }
  // Waits for every key so far, and throws if one has failed. Destruction does not.
  Totals flush();

 private:
  static constexpr std::size_t kBatchKeys = 16'384;
  static constexpr std::size_t kBatchBytes = std::size_t{4} << 20;
  static constexpr std::size_t kBatchesInFlight = 8;

  void send_batch();
  void await_oldest();

  Filter filter_;
  KeyList batch_;
  std::deque<std::future<Answers>> in_flight_;
  Totals totals_;
};

}  // namespace bloomgrid
