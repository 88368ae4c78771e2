#include "cluster/control/reconciler.h"

#include "common/base/gather.h"
#include "common/base/log.h"

namespace bloomgrid::cluster {
namespace {

// For resent adds to land, which settle most differences.
constexpr auto kCalm = std::chrono::seconds(3);
constexpr auto kPatience = std::chrono::seconds(60);
// A node may hold a copy of all the bits that it is comparing.
constexpr std::uint64_t kBytesAtOnce = std::uint64_t{64} << 20;

// The first few of `slots`.
SlotSet portion_of(const SlotSet& slots, const SlotMap& map, const Reports& reports) {
  std::uint64_t slot_bytes = 1;
  for (const auto& [node, report] : reports) {
    slot_bytes = std::max(slot_bytes, report.memory_used / (1 + report.proven.count()));
  }
  SlotSet portion;
  for (std::size_t slot = 0; slot < map.slots.size(); ++slot) {
    portion[slot] = slots[slot] && portion.count() * slot_bytes < kBytesAtOnce;
  }
  return portion;
}

}  // namespace

void Reconciler::watch(const SlotMap& map, const Reports& reports) {
  if (map.replicas == 1) return;
  const SlotSet in_trouble = troubled(map, reports) | restarted(map, reports);
  doubtful_ |= in_trouble;
  if (in_trouble.any() || !std::ranges::all_of(map.slots, &Slot::settled)) {
    calm_since_ = scheduler_.now();
  }
  if (busy_ || doubtful_.none() || scheduler_.now() < calm_since_ + kCalm) return;
  reconcile(map, portion_of(doubtful_, map, reports));
}

SlotSet Reconciler::troubled(const SlotMap& map, const Reports& reports) const {
  SlotSet slots = map.slots_where([&](const Slot& it) { return it.members.size() < map.replicas; });
  for (const NodeEntry& node : map.nodes) {
    const SlotSet member = map.slots_where([&](const Slot& it) { return it.has_member(node.id); });
    const SlotSet holds =
        member | map.slots_where([&](const Slot& it) { return it.joiner == node.id; });
    const auto report = reports.find(node.id);
    if (report == reports.end() || !report->second.disk_trouble.empty()) {
      slots |= holds;
      continue;
    }
    slots |= member & ~report->second.proven;
    for (const auto& [id, contact] : report->second.peers) {
      if (contact.silence < rules_.suspicion) continue;
      slots |= holds & map.slots_where([peer = id](const Slot& it) {
        return it.has_member(peer) || it.joiner == peer;
      });
    }
  }
  return slots;
}

SlotSet Reconciler::restarted(const SlotMap& map, const Reports& reports) {
  auto before = std::exchange(runs_, {});
  SlotSet slots;
  for (const auto& [id, report] : reports) {
    runs_[id] = report.progress.run;
    if (before[id] == report.progress.run) continue;
    slots |= map.slots_where([node = id](const Slot& it) { return it.has_member(node); });
  }
  return slots;
}

void Reconciler::reconcile(const SlotMap& map, const SlotSet& slots) {
  busy_ = true;
  doubtful_ &= ~slots & map.slots_where([](const Slot&) { return true; });
  Gather calls;
  for (const NodeEntry& node : map.nodes) {
    const SlotSet own =
        slots & map.slots_where([&](const Slot& it) { return it.has_member(node.id); });
    if (own.none()) continue;
    const auto note = [address = node.address](Verified verified) {
      if (verified.lacking == 0) return;
      log::info("{} took bits for {} pages from its peers, after a fault", address,
                verified.lacking);
    };
    links_.call(node, Verify{.slots = own, .repair = true, .save_later = true},
                scheduler_.within(kPatience, calls.branch<Verified>(note)));
  }
  calls.finish([this, slots](const Status& status) {
    busy_ = false;
    if (status.ok() && doubtful_.none()) log::info("the replicas have been reconciled");
    if (status.ok()) return;
    doubtful_ |= slots;
    calm_since_ = scheduler_.now();
  });
}

}  // namespace bloomgrid::cluster
