#include "node/service/merge.h"

#include <fmt/core.h>

#include "cluster/control/catalog.h"
#include "cluster/control/records.h"
#include "common/base/gather.h"
#include "node/service/pages.h"
#include "node/service/windows.h"

namespace bloomgrid::node {
namespace {

constexpr auto kCallPatience = std::chrono::seconds(10);
constexpr auto kLongestPause = std::chrono::milliseconds(100);
// Small enough that neither end's loop is held for more than a millisecond or two.
constexpr std::uint64_t kBytesPerCall = std::uint64_t{2} << 20;
constexpr std::size_t kProbesPerCall = 2048;

class Merge : public std::enable_shared_from_this<Merge> {
 public:
  Merge(MergeContext& context, RolesPtr roles, const SlotSet& slots, std::vector<NodeId> sources,
        Callback<Ok> done)
      : context_(context),
        holdings_(context.core.holdings),
        roles_(std::move(roles)),
        scope_{context.core.id, roles_->map->epoch, slots},
        sources_(std::move(sources)),
        done_(std::move(done)) {}

  void survey_sources() {
    own_ = list_holdings(holdings_, *roles_->map, scope_.slots);
    surveys_.assign(sources_.size(), {});
    Gather calls;
    for (std::size_t source = 0; source < sources_.size(); ++source) {
      ask(source, cluster::Survey{scope_},
          calls.branch<cluster::Survey::Reply>([self = shared_from_this(), source](auto found) {
            self->surveys_[source] = std::move(found);
          }));
    }
    calls.finish(
        then<Ok>([this](Ok) { context_.inspect ? require_partitions() : agree_on_filters(); }));
  }

 private:
  // A run of pages in one layer, still to be compared with one source.
  struct LayerLeft {
    std::size_t source = 0;
    FilterId filter{};
    PageId next;
  };

  template <typename Request>
  void ask(std::size_t source, Request request, Callback<typename Request::Reply> done) {
    context_.links.call(*roles_->map->find(sources_[source]), std::move(request),
                        context_.scheduler.within(kCallPatience, std::move(done)));
  }

  // Goes on with `next` if the call succeeded and the slots are as they were.
  template <typename T, typename Next>
  Callback<T> then(Next next) {
    return or_catch<T>(done_, [self = shared_from_this(), next](T value) {
      self->check_unchanged();
      next(std::move(value));
    });
  }

  void check_unchanged() const {
    const RolesPtr now = context_.core.replica()->roles();
    const auto changed = [&](const cluster::Slot& slot) { return slot.epoch > scope_.epoch; };
    if (now != roles_ && (now->map->slots_where(changed) & scope_.slots).any()) {
      throw Error(ErrorCode::kStale, "the slots have changed");
    }
  }

  // Where this node and its sources differ on whether a filter exists, the catalog decides.
  // Generations come and go with their filter.
  void agree_on_filters() {
    std::map<FilterId, std::size_t> holders;
    const auto count = [&](const cluster::Survey::Reply& survey) {
      for (const cluster::SurveyedFilter& filter : survey) {
        if (filter.generation.number == 0) holders[filter.id] += filter.partitions.size();
      }
    };
    count(own_);
    std::ranges::for_each(surveys_, count);
    for (const cluster::SurveyedFilter& filter : own_) {
      const bool agreed =
          holders[filter.id] == partitions_of(filter).size() * (sources_.size() + 1);
      if (agreed || filter.generation.number != 0) holders.erase(filter.id);
    }
    if (holders.empty()) return list_layers();

    read_catalog(Orders::Standing::kLive, [this, holders](const auto& is_live) {
      for (const auto& [filter, count] : holders) {
        if (!is_live(filter)) forget(filter);
      }
      // Adds were passed over while a partition was not open, and may have opened layers since.
      const bool again = open_missing_partitions(is_live) &&
                         context_.core.rules.keeps(cluster::Fence::kSurveyAfterOpening);
      again ? survey_sources() : list_layers();
    });
  }

  // A member cannot open a partition that it lacks, since it would answer from it before it had
  // the bits. A restart makes it unproven, and then it can.
  void require_partitions() {
    if (lacking_filters().empty()) return list_layers();
    read_catalog(Orders::Standing::kSettled, [this](const auto& is_settled) {
      for (const cluster::SurveyedFilter* filter : lacking_filters()) {
        if (!is_settled(filter->id)) continue;
        throw Error(
            ErrorCode::kDamaged,
            fmt::format("{} lacks part of {}: restart that node, and it will copy it",
                        roles_->map->find(context_.core.id)->address,
                        cluster::describe_filter(cluster::decode_binding(filter->label).name)));
      }
      list_layers();
    });
  }

  // Those of which a source has a partition that this node has not.
  [[nodiscard]] std::vector<const cluster::SurveyedFilter*> lacking_filters() const {
    std::vector<const cluster::SurveyedFilter*> lacking;
    for (const cluster::Survey::Reply& survey : surveys_) {
      for (const cluster::SurveyedFilter& filter : survey) {
        const auto held = holdings_.find(filter.id);
        const auto lacks = [&](const auto& it) {
          return !held || held->bits.layers(it.index) == 0;
        };
        if (filter.generation.number == 0 && std::ranges::any_of(filter.partitions, lacks))
          lacking.push_back(&filter);
      }
    }
    return lacking;
  }

  template <typename Next>
  void read_catalog(Orders::Standing standing, Next next) {
    context_.orders.read_catalog(standing, then<Orders::FilterTest>(std::move(next)));
  }

  [[nodiscard]] std::vector<std::uint32_t> partitions_of(
      const cluster::SurveyedFilter& filter) const {
    return roles_->map->partitions_in(scope_.slots, filter.id, filter.plan.spec.partitions);
  }

  void forget(FilterId filter) { free_slots(holdings_, *roles_->map, filter, scope_.slots); }

  // Goes by what was open before the survey, since a late order may have opened more.
  bool open_missing_partitions(const Orders::FilterTest& is_live) {
    bool opened = false;
    for (const cluster::Survey::Reply& survey : surveys_) {
      for (const cluster::SurveyedFilter& filter : survey) {
        const std::vector<std::uint32_t> wanted = partitions_of(filter);
        const auto own =
            std::ranges::lower_bound(own_, filter.id, {}, &cluster::SurveyedFilter::id);
        const bool whole =
            own != own_.end() && own->id == filter.id && own->partitions.size() == wanted.size();
        if (whole || filter.generation.number != 0 || !is_live(filter.id)) continue;
        context_.orders.open(cluster::decode_binding(filter.label), wanted);
        opened = true;
      }
    }
    return opened;
  }

  void open_generation_like(const cluster::SurveyedFilter& theirs) {
    const auto filter = holdings_.find(theirs.generation.of);
    std::vector<std::uint32_t> partitions;
    for (const auto& partition : theirs.partitions) partitions.push_back(partition.index);
    if (filter)
      open_generation(holdings_, *filter, theirs.generation.number, std::move(partitions));
  }

  void list_layers() {
    for (std::size_t source = 0; source < sources_.size(); ++source) {
      for (const cluster::SurveyedFilter& filter : surveys_[source]) {
        if (filter.generation.number != 0) open_generation_like(filter);
        const auto held = holdings_.find(filter.id);
        if (held && held->label != filter.label &&
            context_.core.rules.keeps(cluster::Fence::kLearnNameFromSource)) {
          context_.orders.rename(cluster::decode_binding(filter.label));
        }
        for (const auto& [index, layers] : filter.partitions) {
          if (!held || held->bits.layers(index) == 0) continue;  // it has been dropped
          const std::lock_guard writing(held->writing);
          context_.unsaved |= held->bits.layers(index) < layers;
          held->bits.open(index, layers);
          for (std::uint32_t layer = 0; layer < layers; ++layer) {
            layers_.push_back({source, filter.id, {index, layer, 0}});
          }
        }
      }
    }
    compare_next_pages();
  }

  void compare_next_pages() {
    if (layers_.empty()) return done_(Ok{});
    const std::size_t source = layers_.front().source;
    std::vector<cluster::PageProbe> probes;
    std::uint64_t bytes = 0;
    while (bytes < kBytesPerCall && probes.size() < kProbesPerCall && !layers_.empty() &&
           layers_.front().source == source) {
      LayerLeft& left = layers_.front();
      const auto held = holdings_.find(left.filter);
      if (!held || left.next.index == page_count(held->bits.shape(left.next.layer))) {
        layers_.pop_front();
        continue;
      }
      probes.push_back(probe_page(*held, left.next));
      bytes += held->bits.page(left.next).size();
      ++left.next.index;
    }
    const Instant asked = context_.scheduler.now();
    ask(source, cluster::ComparePages{scope_, probes},
        then<cluster::ComparePages::Reply>([=, this](const auto& copies) {
          merge_pages(probes, copies);
          context_.bytes_compared += bytes;
          std::uint64_t copied = 0;
          for (const cluster::PageCopy& copy : copies) copied += copy.bytes.size();
          keep_pace(asked, copied);
        }));
  }

  // Pauses in short steps, since the cap may be raised or the move cancelled.
  void keep_pace(Instant asked, std::uint64_t bytes) {
    const Duration pause = asked + time_allowed(bytes) - context_.scheduler.now();
    if (pause <= Duration::zero()) return compare_next_pages();
    context_.scheduler.after(
        std::min<Duration>(pause, kLongestPause),
        [go_on = then<Ok>([=, this](Ok) { keep_pace(asked, bytes); })] { go_on(Ok{}); });
  }

  // The joiners share a rebalance's cap. It does not slow the repair of a missing replica.
  [[nodiscard]] Duration time_allowed(std::uint64_t bytes) const {
    const RolesPtr now = context_.core.replica()->roles();
    const cluster::SlotMap& map = *now->map;
    if (!map.rebalance || map.rebalance->bytes_per_second == 0) return {};
    const auto short_of_copies = [&](const auto& slot) {
      return slot.members.size() < map.replicas;
    };
    if ((scope_.slots & (now->member | map.slots_where(short_of_copies))).any()) return {};
    const auto joins = [](const auto& peer) { return peer.second.holds != peer.second.member; };
    bytes *= 1 + std::ranges::count_if(now->peers, joins);
    return Duration(std::chrono::seconds(1)) * bytes / map.rebalance->bytes_per_second;
  }

  void merge_pages(const std::vector<cluster::PageProbe>& probes,
                   const cluster::ComparePages::Reply& copies) {
    if (copies.size() != probes.size()) throw Error(ErrorCode::kInvalid, "a source skipped pages");
    for (std::size_t i = 0; i < probes.size(); ++i) {
      const auto held = holdings_.find(probes[i].filter);
      if (!held) continue;
      if (copies[i].dropped) {
        std::erase_if(layers_, [&](const LayerLeft& left) { return left.filter == held->id; });
      } else if (context_.inspect) {
        context_.inspect(*held, probes[i].page, copies[i]);
      } else if (held->bits.layers(probes[i].page.partition) > 0) {
        context_.unsaved |= merge_copy(*held, probes[i].page, copies[i]);
      }
    }
  }

  MergeContext& context_;
  Holdings& holdings_;
  const RolesPtr roles_;
  const cluster::CopyScope scope_;
  const std::vector<NodeId> sources_;
  const Callback<Ok> done_;
  cluster::Survey::Reply own_;  // from just before the surveys
  std::vector<cluster::Survey::Reply> surveys_;
  std::deque<LayerLeft> layers_;
};

}  // namespace

void merge_slots(MergeContext& context, RolesPtr roles, const SlotSet& slots,
                 std::vector<NodeId> sources, Callback<Ok> done) {
  std::make_shared<Merge>(context, std::move(roles), slots, std::move(sources), std::move(done))
      ->survey_sources();
}

}  // namespace bloomgrid::node
