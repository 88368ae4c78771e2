#include <algorithm>
#include <array>
#include <vector>

#include "common/embedded/chunks.h"
#include "common/embedded/kinds.h"
#include "common/filter/kernel.h"
#include "common/filter/partitioned_filter.h"
#include "common/filter/union.h"

namespace bloomgrid {
namespace embedded {
namespace {

// One for the process, so that small filters share pages. Each filter keeps it alive.
std::shared_ptr<Arena> shared_arena() {
  static const auto arena = std::make_shared<Arena>(std::uint64_t{1} << 46);
  return arena;
}

// The first page of each layer that `filter` has.
std::vector<PageId> layers_of(const PartitionedFilter& filter) {
  std::vector<PageId> layers;
  for (std::uint32_t partition = 0; partition < filter.plan().spec.partitions; ++partition) {
    for (std::uint32_t layer = 0; layer < filter.layers(partition); ++layer)
      layers.push_back({partition, layer});
  }
  return layers;
}

// Bits on the cluster's kernel, in the cluster's positions.
class PlannedBits final : public detail::FilterBits {
 public:
  PlannedBits(const FilterPlan& plan, Hashing hashing)
      : hashing_(std::move(hashing)), filter_(plan, *arena_) {
    if (plan.spec.window_millis != 0) {
      throw Error(ErrorCode::kInvalid,
                  "a filter with a window needs a server, which keeps its time");
    }
    reset();
  }

  [[nodiscard]] const Hashing* hashing() const override { return &hashing_; }

  std::size_t add(std::span<const Digest> keys) override {
    const std::span marks = std::span(marks_).first(keys.size());
    filter_.add(keys, marks);
    if (const auto refused = std::ranges::find_if_not(marks, &Mark::is_stored);
        refused != marks.end()) {
      throw *refused == Mark::full()
          ? Error(ErrorCode::kFull, "the filter is full, and may not grow")
          : Error(ErrorCode::kNoMemory, "there is no memory for the filter to grow");
    }
    return std::ranges::count_if(marks, &Mark::is_new);
  }

  void test(std::span<const Digest> keys, std::span<bool> found) const override {
    std::array<Answer, kernel::kMaxKeys> answers;
    filter_.lookup(keys, std::span(answers).first(keys.size()));
    for (std::size_t i = 0; i < keys.size(); ++i) found[i] = answers[i] != Answer::kAbsent;
  }

  void clear() override { reset(); }

  void unite(const FilterBits& other) override {
    const auto* like = dynamic_cast<const PlannedBits*>(&other);
    if (like == nullptr) throw unlike_filters();
    const FilterPlan& plan = filter_.plan();
    check_alike(plan, hashing_, like->filter_.plan(), like->hashing_);
    // Nothing changes until all of it has passed.
    for (const bool passed : {false, true}) {
      Union both(plan);
      for (ExtentId id; !id.ends(plan);) {
        const Extent joined =
            both.join(std::array{read_extent(filter_, id), read_extent(like->filter_, id)});
        passed ? merge_extent(filter_, joined) : both.check_rate();
        id = joined.next;
      }
    }
  }

  void save(std::ostream& output) const override {
    const Head head{filter_.plan(), hashing_};
    write_chunk(output, head);
    for (ExtentId id; !id.ends(head.plan);) {
      const Extent extent = read_extent(filter_, id);
      write_chunk(output, head.source, extent);
      id = extent.next;
    }
  }

  void read_bits(ExtentReader extents) {
    while (const std::optional<Extent> extent = extents.next()) merge_extent(filter_, *extent);
  }

  [[nodiscard]] std::uint64_t bits() const override { return info(StatsDepth::kCounters).bits; }
  [[nodiscard]] std::uint32_t hashes() const override {
    return filter_.plan().first_layer.hashes();
  }
  [[nodiscard]] std::uint64_t inserted() const override {
    return info(StatsDepth::kCounters).inserted;
  }
  [[nodiscard]] double fill_ratio() const override {
    return info(StatsDepth::kBits).estimates->fill_ratio;
  }

  [[nodiscard]] double false_positive_probability() const override {
    std::vector<double> rates(filter_.plan().spec.partitions);
    double sum = 0;
    for (const auto [partition, layer, page] : layers_of(filter_)) {
      const LayerShape shape = filter_.shape(layer);
      const double more =
          (1 - rates[partition]) *
          textbook_error_rate(shape.bits(), shape.hashes(), filter_.count(partition, layer));
      rates[partition] += more;
      sum += more;
    }
    return sum / static_cast<double>(rates.size());
  }

 private:
  void reset() {
    for (std::uint32_t partition = 0; partition < filter_.plan().spec.partitions; ++partition) {
      filter_.close(partition);
      filter_.open(partition, 1);
    }
  }

  [[nodiscard]] FilterInfo info(StatsDepth depth) const {
    FilterStats sum;
    for (std::uint32_t partition = 0; partition < filter_.plan().spec.partitions; ++partition)
      sum += filter_.stats(partition, depth);
    return summarise(filter_.plan(), sum, depth);
  }

  const std::shared_ptr<Arena> arena_ = shared_arena();
  const Hashing hashing_;
  PartitionedFilter filter_;
  std::array<Mark, kernel::kMaxKeys> marks_;
};

}  // namespace

std::unique_ptr<detail::FilterBits> load_planned(FileReader& head, std::istream& input) {
  const Head saved = read_head(head);
  auto loaded = std::make_unique<PlannedBits>(saved.plan, saved.hashing);
  loaded->read_bits({input, saved});
  return loaded;
}

}  // namespace embedded

std::unique_ptr<detail::FilterBits> detail::FilterBits::planned(const FilterSpec& spec,
                                                                const HashSpec& hash) {
  return std::make_unique<embedded::PlannedBits>(plan_filter(spec), choose_hashing(hash, 0));
}

}  // namespace bloomgrid
