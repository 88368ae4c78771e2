#include "cluster/control/key_space.h"

#include <algorithm>

namespace bloomgrid::cluster {

KeySpace::KeySpace(std::vector<Entry> entries, Revision revision) : revision_(revision) {
  for (Entry& entry : entries) entries_.emplace(std::string(entry.key), std::move(entry));
}

std::optional<Entry> KeySpace::get(const std::string& key) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return std::nullopt;
  return found->second;
}

std::vector<Entry> KeySpace::list(const std::string& prefix) const {
  std::vector<Entry> found;
  for (auto it = entries_.lower_bound(prefix); it != entries_.end(); ++it) {
    if (!it->first.starts_with(prefix)) break;
    found.push_back(it->second);
  }
  return found;
}

bool KeySpace::allows(const Transaction& transaction) const {
  return std::ranges::all_of(transaction.guards, [&](const Transaction::Guard& guard) {
    const auto found = entries_.find(guard.key);
    return (found == entries_.end() ? 0 : found->second.revision) == guard.revision;
  });
}

Revision KeySpace::apply(const Transaction& transaction) {
  ++revision_;
  for (const auto& [key, value] : transaction.writes) {
    if (value) {
      entries_[key] = {key, *value, revision_};
    } else {
      entries_.erase(key);
    }
  }
  return revision_;
}

bool KeySpace::claim(const std::string& key, std::uint64_t owner, Instant now, Duration ttl) {
  Claim& claim = claims_[key];
  if (claim.owner != owner && now < claim.until) return false;
  claim = {owner, now + ttl};
  return true;
}

}  // namespace bloomgrid::cluster
