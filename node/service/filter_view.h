#pragma once

#include "node/service/core.h"

namespace bloomgrid::node {

// A filter as one call sees it: its own bits and, if it has a window, the generations that are
// live.
class FilterView {
 public:
  FilterView(Core& core, const Scheduler& clock, HeldFilter& filter);

  // The slots in which the run may be served as far as clocks go, and the verdict for the others.
  struct Timing {
    SlotSet slots;
    cluster::Verdict otherwise = cluster::Verdict::kNotNow;
  };
  [[nodiscard]] Timing timing(const cluster::KeyRun& run) const;

  // kMaybe or kAbsent for each key, or kFailed where its partition is not open.
  void look_up(std::span<const Digest> keys, std::span<Answer> answers) const;
  // Null if its partition is not open.
  [[nodiscard]] ExtentPtr read(ExtentId id) const;
  // Of one partition. It counts none if that is not open.
  [[nodiscard]] FilterStats stats(std::uint32_t partition, StatsDepth depth) const;

  // Stores the run's keys or extent as the primary, and fills in its marks and generation.
  void decide(cluster::KeyRun& run) const;
  // Stores what a primary has decided, and rewrites the marks with what happened here.
  void repeat(cluster::KeyRun& run) const;

 private:
  using Store = void (Holdings::*)(HeldFilter&, AddKeys&);

  // Newest first.
  [[nodiscard]] std::vector<std::shared_ptr<HeldFilter>> live_generations() const;
  void look_up(std::span<const Digest> keys, std::span<Answer> answers, std::uint64_t except) const;
  void store(cluster::KeyRun& run, Store how) const;
  void store_in(HeldFilter& target, cluster::KeyRun& run, Store how) const;

  Core& core_;
  HeldFilter& filter_;
  std::optional<Window> window_;
  Instant now_;
  WallTime time_;
};

}  // namespace bloomgrid::node
