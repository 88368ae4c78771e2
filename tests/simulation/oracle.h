#pragma once

#include <set>

#include "cluster/model/binding.h"
#include "node/service/core.h"
#include "tests/simulation/network.h"

namespace bloomgrid::sim {

using Keys = std::vector<Digest>;

// A filter as a router knows it.
struct Known {
  FilterId id{};
  std::uint64_t version = 0;
  friend bool operator==(Known, Known) = default;
};

// Knows what has been acknowledged under each name, and reports answers that break promise 1 or 3.
// A call is excused only if a clear, a drop or a renaming was under way at some moment during it.
class Oracle {
 public:
  struct Call {
    std::string name;
    Keys keys;
    std::optional<std::uint64_t> lifetime;  // none if it began during one of those
    std::size_t acknowledged = 0;           // how many keys were, by then
  };

  explicit Oracle(Timeline& timeline) : timeline_(timeline) {}

  // The catalog has changed. A missing filter has the id 0.
  void rebind(const cluster::Binding& binding);
  // The last few ids that a router could have found under `name`, newest last.
  [[nodiscard]] const std::vector<Known>& ids_of(const std::string& name) {
    return names_[name].ids;
  }
  [[nodiscard]] const Keys& acknowledged(const std::string& name) { return names_[name].keys; }

  // The next filter to be staged for `request` is to have the keys that `source` has now.
  void begin_copy(const std::string& source, FilterId request);
  Call begin_add(const std::string& name, Keys keys);
  void end_add(const Call& call, std::span<const Answer> answers);
  Call begin_lookup(const std::string& name, Keys keys);
  void end_lookup(const Call& call, const Answers& answers);

  // Asks a node for acknowledged keys under every id that a stale router could have.
  void probe(Party party, node::Core& core, const Scheduler& clock, const std::string& name,
             const Keys& keys);
  void probe_all(Party party, node::Core& core, const Scheduler& clock);

 private:
  struct Name {
    FilterId id{};
    bool retiring = false;
    std::uint64_t lifetime = 0;
    std::vector<Known> ids;
    Keys arriving;  // with a filter that is taking the name
    // Of this lifetime.
    Keys keys;                             // in order of acknowledgement
    std::map<Digest, std::size_t> places;  // in `keys`
    std::set<Digest> won;
  };

  void broken(int promise, const std::string& name, Digest key, std::string_view what);

  Timeline& timeline_;
  std::map<std::string, Name> names_;
  std::map<FilterId, Call> copies_;  // by request
  std::map<Digest, int> adds_;       // begun, under any name
};

}  // namespace bloomgrid::sim
