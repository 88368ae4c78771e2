#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace bloomgrid::cluster {

// Rises with every commit. A key that is absent has revision 0.
using Revision = std::uint64_t;

struct Entry {
  std::string key;
  std::string value;
  Revision revision = 0;  // of the commit that wrote it
};

// Writes, all or none, if some keys still have the revisions that were read.
struct Transaction {
  struct Write {
    std::string key;
    std::optional<std::string> value;  // none erases the key
  };
  struct Guard {
    std::string key;
    Revision revision = 0;
  };
  std::vector<Guard> guards;
  std::vector<Write> writes;  // each to a different key
};

// The linearizable key-value store that holds the slot map and the catalog. Each event loop has
// its own handle, on which every callback runs, never inside the call. Every call ends in bounded
// time. A commit that fails may have happened all the same.
class Store {
 public:
  virtual ~Store() = default;

  virtual void get(const std::string& key, Callback<std::optional<Entry>> done) = 0;
  // In order of key, as of one revision.
  virtual void list(const std::string& prefix, Callback<std::vector<Entry>> done) = 0;
  // Yields the commit's revision, or none if a guard did not hold.
  virtual void commit(Transaction transaction, Callback<std::optional<Revision>> done) = 0;

  // Takes `key` for this handle, or keeps it for `ttl` more; false if another has it. For liveness
  // only: two handles may both believe that they have it.
  virtual void claim(const std::string& key, std::chrono::seconds ttl, Callback<bool> done) = 0;

  // Names keys that have probably changed, or none if any may have. Hints can be lost.
  using Watcher = std::function<void(const std::optional<std::string>& key)>;
  virtual void watch(Watcher watcher) = 0;
};

}  // namespace bloomgrid::cluster
