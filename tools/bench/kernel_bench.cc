#include "tools/bench/kernel_bench.h"

#include <bloomgrid/error.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <span>
#include <vector>

#include "common/filter/partitioned_filter.h"

namespace bloomgrid::tools {
namespace {

constexpr std::size_t kBatch = 1000;
// How far ahead the line reads prefetch. The limit is the best of these.
constexpr std::array<std::size_t, 3> kWindows = {16, 32, 64};

// Distinct numbers give distinct, evenly spread values.
constexpr std::uint64_t scramble(std::uint64_t number) {
  for (int round = 0; round < 3; ++round) number = (number ^ (number >> 32)) * 0xd6e8feb86659fd93;
  return number;
}

// Counts only the time inside time(), so making keys and checking answers cost nothing.
class Stopwatch {
 public:
  template <class Work>
  void time(std::size_t items, Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    elapsed_ += std::chrono::steady_clock::now() - start;
    items_ += items;
  }
  [[nodiscard]] double rate() const {
    return items_ == 0 ? 0 : static_cast<double>(items_) / elapsed_.count();
  }

 private:
  std::chrono::duration<double> elapsed_{};
  std::uint64_t items_ = 0;
};

std::uint64_t physical_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

void open_and_touch(PartitionedFilter& filter) {
  const std::uint32_t partitions = filter.plan().spec.partitions;
  for (std::uint32_t partition = 0; partition < partitions; ++partition) filter.open(partition, 1);
  const std::vector<std::byte> zeros(kPageBytes);
  for (PageId id; id.partition < partitions; ++id.partition) {
    for (id.index = 0; id.index < page_count(filter.shape(0)); ++id.index) {
      filter.merge_page(id, std::span(zeros).first(filter.page(id).size()),
                        PartitionedFilter::Source::kOwnDisk);
    }
  }
}

double time_adds(PartitionedFilter& filter, std::uint64_t keys) {
  Stopwatch watch;
  std::array<Digest, kBatch> digests{};
  std::array<Mark, kBatch> marks;
  for (std::uint64_t first = 0; first < keys; first += kBatch) {
    const std::size_t size = std::min<std::uint64_t>(kBatch, keys - first);
    for (std::size_t i = 0; i < size; ++i) digests[i] = scramble(first + i);
    watch.time(size, [&] { filter.add({digests.data(), size}, {marks.data(), size}); });
    if (!std::all_of(marks.begin(), marks.begin() + size, [](Mark m) { return m.is_stored(); })) {
      throw Error(ErrorCode::kFull, "the filter cannot take that many keys");
    }
  }
  return watch.rate();
}

// Reads random lines of a filter's first layer. Their addresses are worked out off the clock.
class LineReader {
 public:
  explicit LineReader(const PartitionedFilter& filter) : lines_(filter.shape(0).lines) {
    for (std::uint32_t partition = 0; partition < filter.plan().spec.partitions; ++partition) {
      partitions_.push_back(filter.page({.partition = partition}).data());
    }
  }

  void time_batch() {
    std::array<const volatile std::byte*, kBatch> batch{};
    for (auto& line : batch) {
      const std::uint64_t random = scramble(~drawn_++);
      line = partitions_[random % partitions_.size()] + scramble(random) % lines_ * kLineBytes;
    }
    const std::size_t turn = drawn_ / kBatch % kWindows.size();
    watches_[turn].time(kBatch, [&batch, window = kWindows[turn]] {
      for (std::size_t i = 0; i < kBatch + window; ++i) {
        if (i < kBatch) __builtin_prefetch(const_cast<const std::byte*>(batch[i]));
        if (i >= window) [[maybe_unused]]
          const std::byte read = *batch[i - window];
      }
    });
  }

  [[nodiscard]] double best_rate() const {
    return std::ranges::max(watches_, {}, &Stopwatch::rate).rate();
  }

 private:
  std::vector<const std::byte*> partitions_;
  std::uint64_t lines_;
  std::uint64_t drawn_ = 0;
  std::array<Stopwatch, kWindows.size()> watches_;
};

// Lookups and line reads take turns, so that whatever else the machine does slows both alike.
KernelRates time_reads(const PartitionedFilter& filter, std::uint64_t keys) {
  LineReader reader(filter);
  Stopwatch watch;
  std::array<Digest, kBatch> digests{};
  std::array<Answer, kBatch> answers{};
  const auto is_added = [](std::uint64_t number) { return scramble(number) % 2 == 0; };
  double others = 0;
  double false_positives = 0;
  for (std::uint64_t first = 0; first < keys; first += kBatch) {
    const std::size_t size = std::min<std::uint64_t>(kBatch, keys - first);
    for (std::size_t i = 0; i < size; ++i) {
      digests[i] = scramble(first + i + (is_added(first + i) ? 0 : keys));
    }
    watch.time(size, [&] { filter.lookup({digests.data(), size}, {answers.data(), size}); });
    for (std::size_t i = 0; i < size; ++i) {
      if (!is_added(first + i)) {
        ++others;
        false_positives += answers[i] == Answer::kAbsent ? 0 : 1;
      } else if (answers[i] != Answer::kMaybe) {
        throw Error(ErrorCode::kDamaged, "the filter did not find a key that was added");
      }
    }
    reader.time_batch();
  }
  const double allowed = others * filter.plan().spec.error_rate;
  if (false_positives > allowed + 6 * std::sqrt(allowed) + 12) {
    throw Error(ErrorCode::kDamaged, "the filter gave more false positives than its error rate");
  }
  return {.random_lines_per_s = reader.best_rate(), .lookups_per_s = watch.rate()};
}

}  // namespace

KernelRates measure_kernel(const FilterSpec& spec, std::uint64_t keys) {
  Arena arena(physical_memory_bytes() / 4 * 3);
  PartitionedFilter filter(plan_filter(spec), arena);
  open_and_touch(filter);
  const double adds_per_s = time_adds(filter, keys);
  KernelRates rates = time_reads(filter, keys);
  rates.adds_per_s = adds_per_s;
  return rates;
}

}  // namespace bloomgrid::tools
