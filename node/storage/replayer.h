#pragma once

#include <cstddef>
#include <future>
#include <map>
#include <memory>
#include <vector>

#include "node/memory/holdings.h"

namespace bloomgrid::node {

// Has the effect of Holdings::replay, faster. Replay decides nothing, so a filter's adds may be
// taken in any order: those to large filters are sorted by partition, which spares the processor
// most of its TLB misses, and a second thread sets their bits. Nothing else may use the holdings.
class Replayer {
 public:
  explicit Replayer(Holdings& holdings) : holdings_(holdings) {}

  void replay(const LogRecord& record, LogPosition position);
  // Returns once every record has had its effect. Throws what replaying them did.
  void finish();

 private:
  // Of each filter, its keys in buckets.
  using Sorted = std::map<std::shared_ptr<HeldFilter>, std::vector<AddKeys>>;

  void sort(const AddKeys& keys, std::vector<AddKeys>& buckets);
  void hand_over();

  Holdings& holdings_;
  Sorted sorted_;
  std::size_t sorted_keys_ = 0;
  std::future<void> setting_bits_;
};

}  // namespace bloomgrid::node
