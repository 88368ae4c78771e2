// Stored filters depend on every figure here. If one must change, so must the format's version.

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <set>
#include <string>

#include "common/filter/probe.h"
#include "tests/common/filter/test_filter.h"

namespace bloomgrid {
namespace {

constexpr Digest kDigest = 0x0123456789abcdef;
using Bits = std::vector<std::uint64_t>;

Digest digest_of(std::string_view key, std::uint64_t seed) {
  Digest digest = 0;
  hash_keys({&key, 1}, seed, {&digest, 1});
  return digest;
}

FilterPlan plan_with(std::uint64_t lines, std::uint16_t lines_per_key, std::uint16_t bits_per_line,
                     std::uint32_t partitions = 1) {
  return {.spec = {1000, 0.01, Layout::kBalanced, 0, partitions},
          .first_layer = {lines, 1000, lines_per_key, bits_per_line}};
}

Bits bits_of_one_key(const FilterPlan& plan) {
  TestFilter subject(plan);
  subject.add({kDigest});
  return subject.set_bits();
}

// The bits that probe.h gives those of `keys` that belong to a partition.
Bits defined_bits(const FilterPlan& plan, const std::vector<Digest>& keys,
                  std::uint32_t partition) {
  const LayerShape& shape = plan.first_layer;
  std::set<std::uint64_t> bits;
  for (const Digest key : keys) {
    if (partition_of(key, plan.spec.partitions) != partition) continue;
    for (std::uint32_t visit = 0; visit < shape.lines_per_key; ++visit) {
      const Probe probe = probe_of(key, probe_salt(0, visit), shape.lines);
      for (std::uint32_t nth = 0; nth < shape.bits_per_line; ++nth) {
        bits.insert(probe.line * kLineBits + bit_of(probe.pattern, nth));
      }
    }
  }
  return {bits.begin(), bits.end()};
}

std::string describe(const LayerShape& shape) {
  return std::to_string(shape.lines_per_key) + "x" + std::to_string(shape.bits_per_line) + ", " +
         std::to_string(shape.lines) + " lines, " + std::to_string(shape.key_limit) + " keys";
}

std::string describe(const FilterSpec& spec, std::uint32_t layer) {
  return describe(plan_layer(plan_filter(spec), layer));
}

TEST(Format, Digests) {
  EXPECT_EQ(digest_of("", 0), 0x2d06800538d394c2U);
  EXPECT_EQ(digest_of("13800138000", 0), 0x5d1468ff91091469U);
  EXPECT_EQ(digest_of("13800138000", 42), 0xd97744cf2973893aU);
  EXPECT_EQ(digest_of({"a\0b", 3}, 42), 0xded1de69c192a4b0U);
  EXPECT_EQ(digest_of(std::string(4000, 'k'), 42), 0xec60e72055ef04b4U);
}

TEST(Format, Bits) {
  EXPECT_EQ(partition_of(kDigest, 1024), 4U);
  EXPECT_EQ(bits_of_one_key(plan_with(1000, 2, 4)),
            (Bits{307727, 307904, 308004, 308057, 340077, 340124, 340146, 340321}));
  EXPECT_EQ(bits_of_one_key(plan_with(1000, 1, 8)),
            (Bits{340077, 340124, 340146, 340157, 340321, 340337, 340340, 340341}));
  EXPECT_EQ(bits_of_one_key(plan_with(1000, 3, 1)), (Bits{308004, 318254, 340146}));

  const Probe far = probe_of(kDigest, probe_salt(1, 0), std::uint64_t{1} << 40);
  EXPECT_EQ(far.line * kLineBits + bit_of(far.pattern, 0), 543019342161871U);
}

TEST(Format, Shapes) {
  EXPECT_EQ(describe({1'400'000'000, 0.002}, 0), "2x4, 35687 lines, 1374215 keys");
  EXPECT_EQ(describe({1'400'000'000, 0.002}, 1), "3x5, 112645 lines, 2748430 keys");
  EXPECT_EQ(describe({1'400'000'000, 0.002, Layout::kFast}, 0), "1x8, 37468 lines, 1374215 keys");
  EXPECT_EQ(describe({1'400'000'000, 0.002, Layout::kClassic}, 0),
            "9x1, 35049 lines, 1374215 keys");
  EXPECT_EQ(describe({100, 0.01}, 20), "3x6, 6009514 lines, 104857600 keys");
}

TEST(Format, ShapesOfEveryKindOfLayer) {
  std::string all;
  for (const Layout layout : {Layout::kBalanced, Layout::kFast, Layout::kClassic}) {
    for (const double rate : {0.99, 0.5, 0.03, 0.002, 1e-7}) {
      for (const std::uint64_t capacity : {1, 77, 20'000, 30'000'000}) {
        for (std::uint32_t layer = 0; layer < 6; ++layer) {
          all += describe({capacity, rate, layout}, layer);
        }
        all += describe({capacity, rate, layout, 0}, 0);
      }
    }
  }
  EXPECT_EQ(digest_of(all, 0), 0x235a7073ec0caf09U);
}

TEST(Format, EveryInstructionSetGivesTheDefinedBitsAndTheSameAnswers) {
  const auto keys = digests(0, 203);
  const auto probes = digests(0, 1500);
  for (const std::uint16_t visits : std::vector<std::uint16_t>{1, 2, 3, 9, 128}) {
    for (std::uint16_t bits = 1; bits <= kMaxBitsPerLine; ++bits) {
      // About half full, so that answers differ from key to key.
      const FilterPlan plan = plan_with(1 + visits * bits / 5, visits, bits, 3);
      const Bits expected = defined_bits(plan, keys, 1);
      std::set<std::vector<Answer>> answers;
      std::set<double> fills;
      for (const auto target : hwy::SupportedAndGeneratedTargets()) {
        SCOPED_TRACE(describe(plan.first_layer) + " on " + hwy::TargetName(target));
        hwy::SetSupportedTargetsForTest(target);
        TestFilter subject(plan);
        subject.add(keys);
        EXPECT_EQ(subject.set_bits(1), expected);
        EXPECT_EQ(subject.found(0, keys.size()), keys.size());
        answers.insert(subject.lookup(probes));
        fills.insert(subject.estimates().fill_ratio);
      }
      hwy::SetSupportedTargetsForTest(0);
      EXPECT_EQ(answers.size(), 1U);
      EXPECT_EQ(fills.size(), 1U);
    }
  }
}

}  // namespace
}  // namespace bloomgrid
