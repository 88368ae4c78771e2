#include "node/service/adds.h"

#include "common/base/gather.h"
#include "node/service/filter_view.h"

namespace bloomgrid::node {

using cluster::Fence;
using cluster::Verdict;

namespace {

constexpr auto kRecheckInterval = std::chrono::milliseconds(25);
constexpr auto kPatience = std::chrono::seconds(30);

constexpr auto kVerdictOf = [](Mark mark) {
  if (mark.is_stored()) return mark.is_new() ? Verdict::kNew : Verdict::kSeen;
  if (mark == Mark::not_held()) return Verdict::kUnknownFilter;
  return mark == Mark::full() ? Verdict::kFull : Verdict::kNoMemory;
};

// A run of keys whose bits the primary has set.
struct Decided {
  SlotFinder slot_of;
  cluster::KeyRun keys;
  std::size_t first = 0;             // where its verdicts start
  std::vector<std::uint32_t> order;  // each key's place in its run, if some were left out
  SlotSet slots;                     // that its keys lie in

  // What a backup of the `held` slots must store.
  [[nodiscard]] cluster::KeyRun share_of(const SlotSet& held) const {
    cluster::KeyRun run = keys;
    if ((slots & ~held).none() && std::ranges::all_of(run.marks, &Mark::is_stored)) return run;
    // Keeps them by moving each down, since a branch here would be mispredicted.
    std::size_t kept = 0;
    for (std::size_t i = 0; i < keys.digests.size(); ++i) {
      run.digests[kept] = keys.digests[i];
      run.marks[kept] = keys.marks[i];
      kept += held[slot_of(keys.digests[i])] && keys.marks[i].is_stored() ? 1 : 0;
    }
    run.digests.resize(kept);
    run.marks.resize(kept);
    return run;
  }
};

// One add, from the primary's decision until every holder has stored it or it has failed.
class PrimaryAdd : public std::enable_shared_from_this<PrimaryAdd> {
 public:
  PrimaryAdd(Core& core, Scheduler& scheduler, cluster::NodeLinks& links,
             Callback<cluster::Verdicts> done)
      : core_(core),
        scheduler_(scheduler),
        links_(links),
        done_(std::move(done)),
        give_up_(scheduler.now() + kPatience),
        admission_(core.replica()->begin_add(scheduler.now())) {}

  void start(cluster::Add request) {
    for (cluster::KeyRun& run : request.runs) decide(std::move(run));
    if (open_.none()) return finish();
    advance(true);
    core_.journal.sync(
        scheduler_.deliver_here<Ok>([self = shared_from_this()](const Status& synced) {
          self->synced_ = true;
          if (!synced.ok()) self->fail(self->open_, self->in_doubt_);
          self->advance(false);
        }));
    recheck_later();
  }

 private:
  struct Copy {
    SlotSet stored;
    bool sending = false;
    bool failed = false;  // wait for the next recheck
  };

  void decide(cluster::KeyRun run) {
    const std::size_t first = verdicts_.size();
    const auto held = admission_.roles ? core_.find_for(run) : nullptr;
    verdicts_.resize(first + run.digests.size(),
                     admission_.roles && !held ? Verdict::kUnknownFilter : Verdict::kNotNow);
    if (!held) return;

    const FilterView view(core_, scheduler_, *held);
    FilterView::Timing allowed = view.timing(run);
    allowed.slots &= admission_.decidable;
    Decided decided{SlotFinder(*admission_.roles->map, *held), std::move(run), first};
    SlotSet touched;
    for (const Digest key : decided.keys.digests) touched[decided.slot_of(key)] = true;
    if ((touched & ~allowed.slots).any()) leave_out_refused(decided, allowed);
    view.decide(decided.keys);
    decided.slots = touched & allowed.slots;
    open_ |= decided.slots;
    decided_.push_back(std::move(decided));
  }

  void leave_out_refused(Decided& decided, const FilterView::Timing& allowed) {
    const SlotSet read_only = admission_.roles->leads & admission_.roles->too_few;
    const std::vector<Digest> all = std::exchange(decided.keys.digests, {});
    for (std::uint32_t i = 0; i < all.size(); ++i) {
      const std::uint32_t slot = decided.slot_of(all[i]);
      verdicts_[decided.first + i] = read_only[slot] ? Verdict::kTooFewReplicas : allowed.otherwise;
      if (!allowed.slots[slot]) continue;
      decided.keys.digests.push_back(all[i]);
      decided.order.push_back(i);
    }
  }

  // Judges the open slots by the node's present map, which may be newer than the one that they
  // were decided under.
  void advance(bool resend) {
    if (!done_) return;
    RolesPtr roles;
    SlotSet unfinished;
    {
      const auto replica = core_.replica();
      roles = replica->roles();
      if (roles != admission_.roles) {
        fail(replica->superseded(admission_.roles->map->epoch) | roles->too_few, in_doubt_);
        if (core_.rules.keeps(Fence::kWaitAfterRemoval)) {
          unfinished = open_ & replica->waiting(scheduler_.now());
        }
      }
    }
    for (const auto& [id, peer] : roles->peers) {
      if ((open_ & peer.holds).none()) continue;
      Copy& copy = copies_[id];
      const SlotSet lacking = open_ & peer.holds & ~copy.stored;
      if (core_.rules.keeps(Fence::kEveryMemberStores)) unfinished |= lacking & peer.member;
      if (core_.rules.keeps(Fence::kJoinerStores)) unfinished |= lacking & ~peer.member;
      if (lacking.any() && !copy.sending && (resend || !copy.failed)) send(*peer.node, lacking);
    }
    if (synced_ && unfinished.none()) finish();
  }

  void send(const cluster::Registration& peer, const SlotSet& slots) {
    cluster::Replicate request{.epoch = admission_.roles->map->epoch};
    for (const Decided& decided : decided_) {
      cluster::KeyRun run = decided.share_of(slots);
      if (!run.digests.empty()) request.runs.push_back(std::move(run));
    }
    copies_[peer.id].sending = true;
    const Callback<cluster::Replicated> stored = [self = shared_from_this(), id = peer.id,
                                                  slots](Result<cluster::Replicated> reply) {
      Copy& copy = self->copies_[id];
      copy.sending = false;
      copy.failed = !reply.ok();
      if (reply.ok()) {
        copy.stored |= slots;
        self->fail(slots & reply->superseded, self->in_doubt_);
        self->fail(slots & reply->no_memory, self->no_memory_);
      }
      self->advance(false);
    };
    links_.call(peer, std::move(request), scheduler_.deliver_here(stored));
  }

  void recheck_later() {
    timer_ = scheduler_.after(kRecheckInterval, [self = shared_from_this()] {
      if (self->scheduler_.now() >= self->give_up_) {
        self->fail(self->open_, self->in_doubt_);
        return self->finish();
      }
      self->recheck_later();
      self->advance(true);
    });
  }

  void fail(const SlotSet& slots, SlotSet& reason) {
    reason |= slots & open_;
    open_ &= ~reason;
  }

  void write_verdicts(const Decided& decided) {
    const std::span<const Mark> marks = decided.keys.marks;
    Verdict* const verdicts = verdicts_.data() + decided.first;
    const bool all_stored = (in_doubt_ | no_memory_).none();
    if (all_stored && decided.order.empty())
      return void(std::ranges::transform(marks, verdicts, kVerdictOf));
    for (std::size_t i = 0; i < marks.size(); ++i) {
      Verdict verdict = kVerdictOf(marks[i]);
      const std::uint32_t slot = decided.slot_of(decided.keys.digests[i]);
      if (marks[i].is_stored() && in_doubt_[slot]) verdict = Verdict::kInDoubt;
      if (marks[i].is_stored() && no_memory_[slot]) verdict = Verdict::kNoMemory;
      verdicts[decided.order.empty() ? i : decided.order[i]] = verdict;
    }
  }

  void finish() {
    scheduler_.cancel(timer_);
    for (const Decided& decided : decided_) write_verdicts(decided);
    if ((in_doubt_ | no_memory_).any()) ++core_.stray_adds;
    core_.replica()->end_add(admission_.ticket);
    const Epoch epoch = core_.replica()->epoch();
    std::exchange(done_, nullptr)(cluster::Verdicts{epoch, std::move(verdicts_)});
  }

  Core& core_;
  Scheduler& scheduler_;
  cluster::NodeLinks& links_;
  Callback<cluster::Verdicts> done_;
  const Instant give_up_;
  const Replica::Admission admission_;
  Scheduler::TimerId timer_;
  std::vector<Decided> decided_;
  std::vector<Verdict> verdicts_;
  std::map<NodeId, Copy> copies_;
  bool synced_ = false;
  // Each slot with a decided key is in one of these.
  SlotSet open_;
  SlotSet in_doubt_;
  SlotSet no_memory_;
};

bool has_key_in(const SlotSet& slots, const cluster::Replicate& request, const Holdings& holdings,
                const cluster::SlotMap& map) {
  return slots.any() && std::ranges::any_of(request.runs, [&](const cluster::KeyRun& run) {
           const auto held = holdings.find(run.filter);
           if (!held) return false;
           const SlotFinder slot_of(map, *held);
           return std::ranges::any_of(run.digests, [&](Digest key) { return slots[slot_of(key)]; });
         });
}

}  // namespace

void add_as_primary(Core& core, Scheduler& scheduler, cluster::NodeLinks& links,
                    cluster::Add request, Callback<cluster::Verdicts> done) {
  if (const Status room = core.journal.admit(); !room.ok()) return done(room.error());
  std::make_shared<PrimaryAdd>(core, scheduler, links, std::move(done))->start(std::move(request));
}

void add_as_backup(Core& core, Scheduler& scheduler, cluster::Replicate request,
                   Callback<cluster::Replicated> done) {
  const RolesPtr roles = core.replica()->roles();
  if (!roles) return done(Error(ErrorCode::kStale, "the node has not read the slot map yet"));
  if (const Status room = core.journal.admit(); !room.ok()) return done(room.error());

  // A key whose partition is not open here is passed over: either the filter is being dropped, or
  // this node has yet to copy that partition from the primary, which has the key.
  cluster::Replicated reply;
  for (cluster::KeyRun& run : request.runs) {
    const auto held = core.holdings.find(run.filter);
    if (!held) continue;
    FilterView(core, scheduler, *held).repeat(run);
    const SlotFinder slot_of(*roles->map, *held);
    for (std::size_t i = 0; i < run.marks.size(); ++i) {
      if (run.marks[i].is_stored() || run.marks[i] == Mark::not_held()) continue;
      reply.no_memory.set(slot_of(run.digests[i]));
    }
  }
  // Judged after the bits are set: if the sender is still the primary then, whatever this node
  // later decides or copies includes them.
  if (core.rules.keeps(Fence::kRefuseOldPrimary)) {
    reply.superseded = core.replica()->superseded(request.epoch);
  }
  if (has_key_in(reply.superseded, request, core.holdings, *roles->map)) ++core.stray_adds;
  core.journal.sync(scheduler.deliver_here(or_fail<Ok>(done, [done, reply](Ok) { done(reply); })));
}

}  // namespace bloomgrid::node
