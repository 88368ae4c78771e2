#include <bloomgrid/bulk_loader.h>

#include <algorithm>
#include <utility>

namespace bloomgrid {

BulkLoader::Totals BulkLoader::flush() {
  if (batch_.size() > 0) send_batch();
  while (!in_flight_.empty()) await_oldest();
  return totals_;
}

void BulkLoader::send_batch() {
  in_flight_.push_back(filter_.add_batch(std::exchange(batch_, KeyList())));
  if (in_flight_.size() > kBatchesInFlight) await_oldest();
}

void BulkLoader::await_oldest() {
  const Answers answers = in_flight_.front().get();
  in_flight_.pop_front();
  totals_.keys += answers.keys.size() - std::ranges::count(answers.keys, Answer::kFailed);
  totals_.added += std::ranges::count(answers.keys, Answer::kNew);
  if (answers.error) throw Error(*answers.error);
}

}  // namespace bloomgrid
