#include "node/service/verify.h"

#include <cstring>

#include "common/base/gather.h"
#include "node/service/pages.h"

namespace bloomgrid::node {
namespace {

// Longer than an add takes to reach a member that is not about to be dropped.
constexpr auto kGrace = std::chrono::seconds(3);

class Verification : public std::enable_shared_from_this<Verification> {
 public:
  Verification(MergeContext context, const cluster::Verify& request,
               Callback<cluster::Verified> done)
      : context_(std::move(context)), request_(request), done_(std::move(done)) {
    context_.inspect = [this](HeldFilter& filter, PageId page, const cluster::PageCopy& copy) {
      ++result_.pages;
      if (lacks_bits(filter, page, copy.bytes)) suspects_.push_back({filter.id, page, copy});
    };
  }

  void start() {
    const SlotSet& slots = request_.slots;
    roles_ = context_.core.replica()->roles();
    if (!roles_ || (slots & ~(roles_->member & context_.core.replica()->proven())).any()) {
      return done_(Error(ErrorCode::kStale, "a replica is not in sync"));
    }
    for (const auto& [id, peer] : roles_->peers) {
      if ((slots & peer.member).any()) peers_.emplace_back(id, slots & peer.member);
    }
    compare_with_next_peer();
  }

 private:
  struct Suspect {
    FilterId filter{};
    PageId page;
    cluster::PageCopy copy;
  };

  static bool lacks_bits(HeldFilter& filter, PageId page, std::string_view theirs) {
    const std::lock_guard still(filter.writing);
    if (theirs.empty() || page.layer >= filter.bits.layers(page.partition)) return false;
    const std::span<const std::byte> ours = filter.bits.page(page);
    if (ours.size() != theirs.size()) throw Error(ErrorCode::kInvalid, "a page has another size");
    std::uint64_t lacking = 0;
    for (std::size_t at = 0; at < ours.size(); at += sizeof lacking) {
      std::uint64_t our_word = 0;
      std::uint64_t their_word = 0;
      std::memcpy(&our_word, &ours[at], sizeof our_word);
      std::memcpy(&their_word, &theirs[at], sizeof their_word);
      lacking |= their_word & ~our_word;
    }
    return lacking != 0;
  }

  void compare_with_next_peer() {
    if (peers_.empty()) {
      const Callback<Ok> reply =
          or_fail<Ok>(done_, [done = done_, result = result_](Ok) { done(result); });
      return request_.repair && !request_.save_later && result_.lacking > 0
                 ? context_.core.journal.checkpoint(context_.scheduler.deliver_here(reply))
                 : reply(Ok{});
    }
    const auto [peer, slots] = peers_.back();
    peers_.pop_back();
    merge_slots(context_, roles_, slots, {peer},
                or_fail<Ok>(done_, [self = shared_from_this()](Ok) {
                  self->judge_suspects(self->context_.scheduler.now() + kGrace, 0);
                }));
  }

  void judge_suspects(Instant deadline, unsigned looks) {
    Holdings& holdings = context_.core.holdings;
    std::erase_if(suspects_, [&](const Suspect& suspect) {
      const auto held = holdings.find(suspect.filter);
      return !held || !lacks_bits(*held, suspect.page, suspect.copy.bytes);
    });
    if (!suspects_.empty() && context_.scheduler.now() < deadline) {
      context_.scheduler.after(context_.scheduler.backoff(looks), [=, self = shared_from_this()] {
        self->judge_suspects(deadline, looks + 1);
      });
      return;
    }
    result_.lacking += suspects_.size();
    for (const Suspect& suspect : std::exchange(suspects_, {})) {
      if (!request_.repair) break;
      context_.unsaved |= merge_copy(*holdings.find(suspect.filter), suspect.page, suspect.copy);
    }
    compare_with_next_peer();
  }

  MergeContext context_;
  const cluster::Verify request_;
  const Callback<cluster::Verified> done_;
  RolesPtr roles_;
  std::vector<std::pair<NodeId, SlotSet>> peers_;
  std::vector<Suspect> suspects_;  // at most the size of the slots, which callers keep small
  cluster::Verified result_;
};

}  // namespace

void verify(const MergeContext& context, const cluster::Verify& request,
            Callback<cluster::Verified> done) {
  std::make_shared<Verification>(context, request, std::move(done))->start();
}

}  // namespace bloomgrid::node
