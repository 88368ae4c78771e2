#include "tests/common/filter/test_filter.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace bloomgrid {
namespace {

constexpr std::uint64_t kBatch = 4000;

}  // namespace

std::vector<Digest> digests(std::uint64_t first, std::uint64_t count) {
  std::vector<Digest> keys(count);
  for (Digest& key : keys) {
    key = ++first * 0xff51afd7ed558ccd;
    key = (key ^ (key >> 33)) * 0xc4ceb9fe1a85ec53;
    key ^= key >> 33;
  }
  return keys;
}

TestFilter::TestFilter(const FilterPlan& plan, std::uint64_t memory_limit)
    : arena(memory_limit), filter(plan, arena) {
  for (std::uint32_t i = 0; i < plan.spec.partitions; ++i) filter.open(i, 1);
}

std::vector<Mark> TestFilter::add(const std::vector<Digest>& keys) {
  std::vector<Mark> marks(keys.size());
  filter.add(keys, marks);
  return marks;
}

std::uint64_t TestFilter::add_range(std::uint64_t first, std::uint64_t count) {
  std::uint64_t stored = 0;
  for (std::uint64_t done = 0; done < count; done += kBatch) {
    stored += std::ranges::count_if(add(digests(first + done, std::min(kBatch, count - done))),
                                    &Mark::is_stored);
  }
  return count - stored;
}

void TestFilter::fill(std::uint64_t first) {
  const std::uint64_t limit = filter.shape(0).key_limit;
  for (std::uint32_t partition = 0; partition < filter.plan().spec.partitions; ++partition) {
    for (; filter.count(partition, 0) < limit; first += limit) add_range(first, limit);
  }
}

std::vector<Answer> TestFilter::lookup(const std::vector<Digest>& keys) const {
  std::vector<Answer> answers(keys.size());
  filter.lookup(keys, answers);
  return answers;
}

std::uint64_t TestFilter::found(std::uint64_t first, std::uint64_t count) const {
  std::uint64_t maybes = 0;
  for (std::uint64_t done = 0; done < count; done += kBatch) {
    maybes += std::ranges::count(lookup(digests(first + done, std::min(kBatch, count - done))),
                                 Answer::kMaybe);
  }
  return maybes;
}

double TestFilter::false_positives(std::uint64_t count) const {
  return static_cast<double>(found(std::uint64_t{1} << 60, count));
}

FilterInfo TestFilter::info() const {
  FilterStats stats;
  for (std::uint32_t partition = 0; partition < filter.plan().spec.partitions; ++partition) {
    stats += filter.stats(partition, StatsDepth::kBits);
  }
  return summarise(filter.plan(), stats, StatsDepth::kBits);
}

FilterInfo::Estimates TestFilter::estimates() const {
  return info().estimates.value_or(FilterInfo::Estimates{-1, -1, 2});
}

std::vector<PageId> TestFilter::pages() const {
  std::vector<PageId> ids;
  for (PageId id; id.partition < filter.plan().spec.partitions; ++id.partition) {
    for (id.layer = 0; id.layer < filter.layers(id.partition); ++id.layer) {
      for (id.index = 0; id.index < page_count(filter.shape(id.layer)); ++id.index) {
        ids.push_back(id);
      }
    }
  }
  return ids;
}

std::vector<std::uint64_t> TestFilter::set_bits(std::uint32_t partition,
                                                std::uint32_t layer) const {
  std::vector<std::uint64_t> positions;
  for (std::uint64_t index = 0; index < page_count(filter.shape(layer)); ++index) {
    const auto page = filter.page({partition, layer, index});
    for (std::size_t offset = 0; offset < page.size(); offset += sizeof(std::uint64_t)) {
      std::uint64_t word = 0;
      std::memcpy(&word, &page[offset], sizeof(word));
      for (; word != 0; word &= word - 1) {
        positions.push_back((index * kPageBytes + offset) * 8 + std::countr_zero(word));
      }
    }
  }
  return positions;
}

bool TestFilter::same_bits_and_counts(const TestFilter& other) const {
  return pages() == other.pages() && std::ranges::all_of(pages(), [&](PageId id) {
           return std::ranges::equal(filter.page(id), other.filter.page(id)) &&
                  filter.count(id.partition, id.layer) ==
                      other.filter.count(id.partition, id.layer);
         });
}

}  // namespace bloomgrid
