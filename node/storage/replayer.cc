#include "node/storage/replayer.h"

#include <utility>

namespace bloomgrid::node {
namespace {

// Smaller filters stay in the caches anyway.
constexpr std::uint64_t kLargeFilterBytes = 4 << 20;
// Each is a run of neighbouring partitions. More would make sorting slower than setting bits.
constexpr std::uint32_t kBuckets = 256;
// Two rounds are in memory at once, at 9 bytes a key and up to as much again in spare capacity.
constexpr std::size_t kRoundKeys = 4 << 20;

std::shared_ptr<HeldFilter> large_filter_of(const Holdings& holdings, const LogRecord& record) {
  return std::visit(
      [&](const auto& change) -> std::shared_ptr<HeldFilter> {
        if constexpr (requires { change.filter; }) {
          auto filter = holdings.find(change.filter);
          if (filter && filter->bits.plan().bytes() >= kLargeFilterBytes) return filter;
        }
        return nullptr;
      },
      record);
}

}  // namespace

void Replayer::replay(const LogRecord& record, LogPosition position) {
  const auto filter = large_filter_of(holdings_, record);
  const auto* keys = std::get_if<AddKeys>(&record);
  if (!filter || keys == nullptr) {
    if (filter) finish();
    holdings_.replay(record, position);
  } else if (position > filter->last_position) {
    filter->last_position = position;
    sort(*keys, sorted_.try_emplace(filter, kBuckets).first->second);
    if (sorted_keys_ >= kRoundKeys) hand_over();
  }
}

void Replayer::finish() {
  hand_over();
  setting_bits_.get();
}

void Replayer::sort(const AddKeys& keys, std::vector<AddKeys>& buckets) {
  for (std::size_t i = 0; i < keys.digests.size(); ++i) {
    AddKeys& bucket = buckets[partition_of(keys.digests[i], kBuckets)];
    bucket.digests.push_back(keys.digests[i]);
    bucket.marks.push_back(keys.marks[i]);
  }
  sorted_keys_ += keys.digests.size();
}

void Replayer::hand_over() {
  if (setting_bits_.valid()) setting_bits_.get();
  sorted_keys_ = 0;
  setting_bits_ = std::async(std::launch::async, [round = std::exchange(sorted_, {})] {
    for (const auto& [filter, buckets] : round) {
      for (const AddKeys& keys : buckets) {
        filter->bits.replay(keys.digests, keys.marks);
      }
    }
  });
}

}  // namespace bloomgrid::node
