#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/filter/probe.h"
#include "tests/common/filter/test_filter.h"

namespace bloomgrid {
namespace {

constexpr std::array kLayoutNames = {"Balanced", "Fast", "Classic"};
constexpr std::array kRates = {0.5, 0.1, 0.01, 0.002, 1e-4, 1e-7};

// How far a count with this mean may stray by chance.
double sampling_error(double mean) { return 4.5 * std::sqrt(mean) + 3; }

// Probes with keys that were never added. A rate too low to see that way is also read from the
// bits, by the estimate that this checks wherever it can.
void expect_rate_holds(const TestFilter& subject, double most_probes = 1e6) {
  const double promised = subject.filter.plan().spec.error_rate;
  const double probes = std::floor(std::min(2000 / promised, most_probes));
  const double measured = subject.false_positives(static_cast<std::uint64_t>(probes));
  const double estimated = subject.estimates().error_rate;
  EXPECT_LE(measured, promised * probes + sampling_error(promised * probes));
  EXPECT_NEAR(measured, estimated * probes, sampling_error(estimated * probes));
  EXPECT_LE(estimated, promised);
}

void expect_uniform(const std::vector<double>& counts) {
  const auto cells = static_cast<double>(counts.size());
  double mean = 0;
  for (const double count : counts) mean += count / cells;
  double chi_square = 0;
  for (const double count : counts) chi_square += (count - mean) * (count - mean) / mean;
  EXPECT_NEAR(chi_square, cells - 1, 5 * std::sqrt(2 * cells));
}

class ErrorRate : public testing::TestWithParam<Layout> {};

INSTANTIATE_TEST_SUITE_P(Layouts, ErrorRate,
                         testing::Values(Layout::kBalanced, Layout::kFast, Layout::kClassic),
                         [](const auto& layout) { return kLayoutNames[layout.index]; });

TEST_P(ErrorRate, HoldsWhenTheFilterRefusesFurtherKeys) {
  for (const double rate : kRates) {
    for (const std::uint64_t capacity : {1, 2, 3, 10, 35, 100, 1000, 20'000, 300'000}) {
      SCOPED_TRACE(testing::Message() << capacity << " at " << rate);
      TestFilter subject(FilterSpec{capacity, rate, GetParam(), 0});
      subject.fill();
      EXPECT_EQ(subject.info().inserted, capacity);
      expect_rate_holds(subject);
    }
  }
}

TEST_P(ErrorRate, HoldsFarPastCapacityWithNoKeyLost) {
  constexpr std::uint64_t kKeys = 100'000;
  for (const double rate : kRates) {
    for (const FilterSpec& spec :
         {FilterSpec{1, rate, GetParam()}, FilterSpec{1000, rate, GetParam(), 1},
          FilterSpec{1000, rate, GetParam(), 4, 8}}) {
      SCOPED_TRACE(testing::Message()
                   << spec.capacity << " at " << rate << " by " << spec.expansion);
      TestFilter subject(spec);
      EXPECT_EQ(subject.add_range(0, kKeys), 0U);
      EXPECT_EQ(subject.found(0, kKeys), kKeys);
      EXPECT_GT(subject.info().layers, 3U);
      EXPECT_NEAR(subject.estimates().count, kKeys, kKeys * 0.02);
      expect_rate_holds(subject, 2e5);
    }
  }
}

TEST_P(ErrorRate, HoldsAtOneInTenMillionByDirectCount) {
  TestFilter subject(FilterSpec{50'000, 1e-7, GetParam(), 0});
  subject.fill();
  expect_rate_holds(subject, 1e8);
}

TEST_P(ErrorRate, HoldsForNearlyEverySmallFilterAndNotJustOnAverage) {
  int filters = 0;
  int over = 0;
  for (const double rate : {0.1, 0.01, 1e-4}) {
    for (std::uint64_t capacity = 5; capacity < 400; ++capacity, ++filters) {
      TestFilter subject(FilterSpec{capacity, rate, GetParam(), 0});
      subject.fill(filters * 10'000);
      over += subject.estimates().error_rate > rate ? 1 : 0;
    }
  }
  EXPECT_LE(over, filters / 500);
}

TEST_P(ErrorRate, AFilterAtExactlyItsCapacityHasNeitherGrownNorRefused) {
  for (const std::uint32_t expansion : {0, 2}) {
    for (const std::uint32_t partitions : {1, 3, 1024}) {
      for (const std::uint64_t capacity : {1, 50, 5000, 500'000}) {
        SCOPED_TRACE(testing::Message() << capacity << " in " << partitions);
        TestFilter subject(FilterSpec{capacity, 0.002, GetParam(), expansion, partitions});
        EXPECT_EQ(subject.add_range(0, capacity), 0U);
        EXPECT_EQ(subject.info().layers, 1U);
        EXPECT_EQ(subject.info().current_capacity, capacity);
        expect_rate_holds(subject, 1e5);
      }
    }
  }
}

TEST_P(ErrorRate, IsNotBoughtWithSpareMemory) {
  for (const double rate : {0.5, 0.1, 0.002}) {
    TestFilter subject(FilterSpec{500'000, rate, GetParam(), 0});
    subject.fill();
    EXPECT_GT(subject.estimates().error_rate, rate * 0.95);
  }
}

TEST(Positions, AreUniformInALayerOfMoreThanFourBillionBits) {
  TestFilter subject(FilterSpec{400'000'000, 0.002, Layout::kBalanced, 0, 1});
  const LayerShape shape = subject.filter.shape(0);
  ASSERT_GT(shape.bits(), std::uint64_t{1} << 32);
  subject.add_range(0, 100'000);
  EXPECT_EQ(subject.found(0, 100'000), 100'000U);

  std::vector<double> by_region(256);
  std::vector<double> by_bit(kLineBits);
  std::uint64_t last_line = kNoLimit;
  for (const std::uint64_t bit : subject.set_bits()) {
    ++by_bit[bit % kLineBits];
    if (bit / kLineBits != last_line) ++by_region[bit * by_region.size() / shape.bits()];
    last_line = bit / kLineBits;
  }
  expect_uniform(by_region);
  expect_uniform(by_bit);
}

TEST(Positions, AreIndependentBetweenPartitionsVisitsLayersAndBits) {
  constexpr std::uint32_t kCells = 16;
  constexpr std::size_t kChoices = 7;
  std::vector<std::vector<double>> pairs(kChoices * kChoices, std::vector<double>(kCells * kCells));
  for (const Digest digest : digests(0, 50'000)) {
    const Probe probe = probe_of(digest, probe_salt(0, 0), kCells);
    const std::array<std::uint64_t, kChoices> choices = {
        partition_of(digest, kCells),
        probe.line,
        probe_of(digest, probe_salt(0, 1), kCells).line,
        probe_of(digest, probe_salt(1, 0), kCells).line,
        bit_of(probe.pattern, 0) * kCells / kLineBits,
        bit_of(probe.pattern, 1) * kCells / kLineBits,
        bit_of(probe.pattern, 2) * kCells / kLineBits};
    for (std::size_t a = 0; a < kChoices; ++a) {
      for (std::size_t b = 0; b < a; ++b)
        ++pairs[a * kChoices + b][choices[a] * kCells + choices[b]];
    }
  }
  for (std::size_t a = 0; a < kChoices; ++a) {
    for (std::size_t b = 0; b < a; ++b) expect_uniform(pairs[a * kChoices + b]);
  }
}

TEST(Positions, DependOnEveryBitOfTheDigest) {
  TestFilter subject(FilterSpec{1000, 0.002, Layout::kFast});
  const Digest key = digests(0, 1)[0];
  subject.add({key});
  for (int bit = 0; bit < 64; ++bit) {
    EXPECT_EQ(subject.lookup({key ^ (Digest{1} << bit)})[0], Answer::kAbsent) << bit;
  }
}

}  // namespace
}  // namespace bloomgrid
