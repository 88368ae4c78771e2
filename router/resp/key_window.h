#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "router/core/job.h"

namespace bloomgrid::router::resp {

// The keys that a connection has in flight, while they are few. An add and a lookup may overtake
// each other unless they share a key, so a pipeline that mixes them need not wait for each sync.
class KeyWindow {
 public:
  // False if the keys must wait for those in flight; otherwise they are in flight too.
  bool admit(Operation operation, std::span<const Digest> keys) {
    Side& own = sides_[static_cast<std::size_t>(operation)];
    const Side& other = sides_[1 - static_cast<std::size_t>(operation)];
    const auto shared = [&](Digest key) { return std::ranges::count(other.keys, key) > 0; };
    const bool fits = own.keys.size() + keys.size() <= kMostKeys;
    if (other.overflowed || (!other.keys.empty() && (!fits || std::ranges::any_of(keys, shared))))
      return false;
    own.overflowed |= !fits;
    if (fits) own.keys.insert(own.keys.end(), keys.begin(), keys.end());
    return true;
  }

  // Nothing is in flight.
  void clear() {
    for (Side& side : sides_) {
      side.keys.clear();
      side.overflowed = false;
    }
  }

 private:
  static constexpr std::size_t kMostKeys = 128;  // of each operation; they are searched one by one

  struct Side {
    std::vector<Digest> keys;
    bool overflowed = false;
  };
  std::array<Side, 2> sides_;
};

}  // namespace bloomgrid::router::resp
