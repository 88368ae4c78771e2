#include "cluster/control/reconciler.h"

#include "cluster/control/comparison.h"
#include "common/base/log.h"

namespace bloomgrid::cluster {
namespace {

// For resent adds to land, which settle most differences.
constexpr auto kCalm = std::chrono::seconds(3);
// After a failure that will not pass by itself, such as a member's want of memory.
constexpr auto kLongPause = std::chrono::minutes(1);
constexpr auto kPatience = std::chrono::seconds(60);
// A node may hold a copy of all the bits that it is comparing.
constexpr std::uint64_t kBytesAtOnce = std::uint64_t{64} << 20;

// A member with an older map would compare itself with the wrong peers.
bool at_rest(const SlotMap& map, const Reports& reports) {
  return std::ranges::all_of(map.slots, [&](const Slot& slot) {
    return slot.settled() && std::ranges::all_of(slot.members, [&](NodeId node) {
             return reports.contains(node) && reports.at(node).epoch >= slot.epoch;
           });
  });
}

}  // namespace

void Reconciler::watch(const SlotMap& map, const Reports& reports) {
  if (map.replicas == 1) return;
  doubt(take_marks(map, reports), kCalm);
  if (busy_ || doubtful_.none() || scheduler_.now() < not_before_) return;
  if (at_rest(map, reports)) reconcile(map, take_portion(map, reports));
}

SlotSet Reconciler::take_marks(const SlotMap& map, const Reports& reports) {
  const Epoch since = std::exchange(marked_epoch_, map.epoch);
  SlotSet changed = map.slots_where([&](const Slot& slot) { return slot.epoch > since; });
  for (const auto& [node, report] : reports) {
    const NodeMark mark{report.progress.run, report.stray_adds};
    if (std::exchange(marks_[node], mark) != mark) changed |= map.slots_with_member(node);
  }
  return changed;
}

SlotSet Reconciler::take_portion(const SlotMap& map, const Reports& reports) {
  std::uint64_t slot_bytes = 1;
  for (const auto& [node, report] : reports) {
    slot_bytes = std::max(slot_bytes, report.memory_used / (1 + report.proven.count()));
  }
  SlotSet portion;
  while (doubtful_.any() && portion.count() * slot_bytes < kBytesAtOnce) {
    portion[next_slot_] = doubtful_[next_slot_];
    doubtful_.reset(next_slot_);
    next_slot_ = (next_slot_ + 1) % map.slots.size();
  }
  return portion;
}

void Reconciler::reconcile(const SlotMap& map, const SlotSet& slots) {
  busy_ = true;
  const auto compared = [this, slots](const Result<std::vector<ReplicaCheck>>& checks) {
    busy_ = false;
    if (!checks.ok() && is_passing(checks.error().code())) return doubt(slots, kCalm);
    if (!checks.ok()) {
      log::warn("cannot reconcile the replicas, and will keep trying: {}", checks.error().what());
      return doubt(slots, kLongPause);
    }
    for (const ReplicaCheck& check : *checks) {
      if (check.lacking == 0) continue;
      log::info("{} took bits for {} pages from its peers, after a fault", check.address,
                check.lacking);
    }
    if (doubtful_.none()) log::info("the replicas have been reconciled");
  };
  compare_replicas(scheduler_, links_, map, {.slots = slots, .repair = true, .save_later = true},
                   kPatience, compared);
}

void Reconciler::doubt(const SlotSet& slots, Duration pause) {
  doubtful_ |= slots;
  if (slots.any()) not_before_ = std::max(not_before_, scheduler_.now() + pause);
}

}  // namespace bloomgrid::cluster
