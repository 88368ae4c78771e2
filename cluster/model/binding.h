#pragma once

#include <bloomgrid/hashing.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/ids.h"
#include "common/base/scheduler.h"
#include "common/filter/extent.h"

namespace bloomgrid::cluster {

// A filter that is to be dropped.
struct Retiring {
  FilterId id{};
  std::uint64_t partitions = 0;
};

// How the hidden names of staged filters start.
inline constexpr std::string_view kStagedPrefix = "\x01staged ";

// Of a filter that is being filled with extents. It answers no keys.
struct Loading {
  bool staged = false;  // its name is a hidden one, which it leaves when it is whole
  // For a caller that keeps no state: whose extents it takes, and the first that it may lack.
  std::uint64_t source = 0;
  ExtentId next;
};

// A catalog entry: the filter that a name stands for.
struct Binding {
  std::string name;
  FilterId id{};  // 0 while the filter is being dropped or renamed
  FilterPlan plan;
  Hashing hashing;
  // An intent is recorded before any node hears of it. Until the nodes have dropped `retiring`,
  // and opened `id` or learnt its version, the binding is pending: nobody uses it, and anybody may
  // finish it.
  bool pending = false;
  std::vector<Retiring> retiring;
  std::uint32_t lost_partitions = 0;
  // Rises with each renaming, so that nodes can refuse those who know the filter by an old name.
  std::uint64_t version = 0;
  std::optional<std::string> renamed_to;  // pending until that name's binding has settled
  std::optional<WallTime> expires_at;
  std::optional<Loading> loading;

  [[nodiscard]] bool opens() const { return id != FilterId{} && version == 0; }
  [[nodiscard]] bool staged() const { return loading && loading->staged; }
  // Users may know of it.
  [[nodiscard]] bool listed() const { return id != FilterId{} && !staged(); }
  [[nodiscard]] bool expired_by(WallTime time) const { return expires_at && *expires_at <= time; }
  [[nodiscard]] std::optional<WallTime::duration> time_left(WallTime now) const {
    return expires_at ? std::optional(std::max(*expires_at, now) - now) : std::nullopt;
  }
  [[nodiscard]] Retiring as_retiring() const { return {id, plan.spec.partitions}; }
  // The pending binding that drops this one's filter.
  [[nodiscard]] Binding dropping() const {
    Binding next{name, FilterId{}, plan, hashing, true, retiring};
    if (id != FilterId{}) next.retiring.push_back(as_retiring());
    return next;
  }
};

}  // namespace bloomgrid::cluster
