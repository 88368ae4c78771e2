#include "node/service/catch_up.h"

#include "common/base/gather.h"
#include "common/base/log.h"
#include "node/service/pages.h"

namespace bloomgrid::node {

void CatchUp::poke() {
  if (roles_) return;
  const RolesPtr roles = context_.core.replica()->roles();
  const SlotSet unproven = roles->holds & ~context_.core.replica()->proven();
  if (unproven.none()) return trouble_.clear();

  auto contacts = context_.core.replica()->contacts();
  for (std::size_t index = 0; index < roles->map->slots.size(); ++index) {
    if (!unproven[index]) continue;
    const cluster::Slot& slot = roles->map->slots[index];
    std::vector<NodeId> sources = roles->member[index] ? slot.members : std::vector{slot.primary()};
    std::erase(sources, context_.core.id);
    std::ranges::sort(sources);
    const bool reachable =
        std::ranges::all_of(sources, [&](NodeId it) { return contacts[it].heard; });
    const bool hopeless = sources.empty() && stored_.distrusted[index] && !slot.lost;
    if (reachable && !hopeless) groups_[sources].set(index);
  }
  if (groups_.empty()) return;
  roles_ = roles;
  merge_next_group();
}

void CatchUp::merge_next_group() {
  // Slots are proven as they come for as long as that needs no checkpoint, and the rest together.
  if (merged_.any() && (!context_.unsaved || groups_.empty())) return save_and_prove();
  if (groups_.empty()) {
    context_.bytes_compared = 0;
    return roles_.reset();
  }
  const auto group = groups_.extract(groups_.begin());
  const auto merged = [this, slots = group.mapped()](const Status& status) {
    if (status.ok()) {
      merged_ |= slots;
    } else if (!is_passing(status.error().code()) && trouble_ != status.error().what()) {
      trouble_ = status.error().what();
      log::warn("cannot copy {} slots: {}", slots.count(), trouble_);
    }
    context_.scheduler.post([this] { merge_next_group(); });
  };
  const SlotSet lost = group.mapped() & roles_->map->slots_where([](auto& it) { return it.lost; });
  lost.any() ? replace_lost(lost, merged)
             : merge_slots(context_, roles_, group.mapped(), group.key(), merged);
}

// A lost slot has one member, so the rest of its group needs no merging.
void CatchUp::replace_lost(const SlotSet& slots, const Callback<Ok>& done) {
  context_.orders.open_all(roles_->map, slots, or_fail<Ok>(done, [=, this](Ok) {
                             fill_with_ones(context_.core.holdings, *roles_->map, slots);
                             context_.unsaved = true;
                             done(Ok{});
                           }));
}

void CatchUp::save_and_prove() {
  // Cleared first, since a repair may merge more behind the checkpoint.
  const bool unsaved = std::exchange(context_.unsaved, false);
  const auto saved = context_.scheduler.deliver_here<Ok>([this, unsaved](const Status& status) {
    context_.unsaved |= unsaved && !status.ok();
    if (status.ok()) {
      // Once proven it may be left as the last member, which a restart must not find distrusted.
      if ((stored_.distrusted & merged_).any()) {
        stored_.distrusted &= ~merged_;
        context_.core.holdings.set_roles(encode(stored_));
        return save_and_prove();
      }
      context_.core.replica()->prove(merged_, roles_->map->epoch);
    }
    merged_.reset();
    merge_next_group();
  });
  const bool pages = unsaved && context_.core.rules.keeps(cluster::Fence::kSaveBeforeProof);
  pages ? context_.core.journal.checkpoint(saved) : context_.core.journal.sync(saved);
}

}  // namespace bloomgrid::node
