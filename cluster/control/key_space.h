#pragma once

#include <map>

#include "cluster/control/store.h"
#include "common/base/scheduler.h"

namespace bloomgrid::cluster {

// A store's contents and rules, in memory. Not thread-safe.
class KeySpace {
 public:
  KeySpace() = default;
  KeySpace(std::vector<Entry> entries, Revision revision);

  [[nodiscard]] Revision revision() const { return revision_; }
  [[nodiscard]] std::optional<Entry> get(const std::string& key) const;
  [[nodiscard]] std::vector<Entry> list(const std::string& prefix) const;
  [[nodiscard]] bool allows(const Transaction& transaction) const;
  // Of a transaction that is allowed.
  Revision apply(const Transaction& transaction);

  bool claim(const std::string& key, std::uint64_t owner, Instant now, Duration ttl);

 private:
  struct Claim {
    std::uint64_t owner = 0;
    Instant until;
  };

  std::map<std::string, Entry> entries_;
  std::map<std::string, Claim> claims_;
  Revision revision_ = 0;
};

}  // namespace bloomgrid::cluster
