#include "common/filter/plan.h"

#include <gtest/gtest.h>

#include <cmath>
#include <functional>

#include "common/filter/error_model.h"
#include "tests/common/filter/test_filter.h"

namespace bloomgrid {
namespace {

constexpr FilterSpec kHeadline{.capacity = 1'400'000'000, .error_rate = 0.002};

double size_over_textbook(const FilterPlan& plan) {
  return static_cast<double>(plan.bytes() * 8) /
         static_cast<double>(textbook_size(plan.spec.capacity, plan.spec.error_rate).bits);
}

// Every layer that the filter may have.
std::vector<LayerShape> all_layers(const FilterPlan& plan) {
  std::vector<LayerShape> shapes;
  const auto code = thrown_by([&] {
    for (std::uint32_t i = 0; i <= kMaxLayers; ++i) shapes.push_back(plan_layer(plan, i));
  });
  EXPECT_EQ(code, ErrorCode::kFull);
  return shapes;
}

TEST(Plan, TheTextbookSizeOfTheHeadlineFilter) {
  const TextbookSize size = textbook_size(kHeadline.capacity, kHeadline.error_rate);
  EXPECT_EQ(size.bits, 18'108'849'536U);
  EXPECT_EQ(size.hashes, 9U);
}

TEST(Plan, LargeFiltersKeepToTheirLayoutsSpaceBudget) {
  for (const double rate : {0.01, 0.002, 1e-4, 1e-7}) {
    for (const std::uint64_t capacity : {1'000'000ULL, 1'400'000'000ULL, 7'000'000'000ULL}) {
      SCOPED_TRACE(testing::Message() << capacity << " at " << rate);
      const FilterPlan balanced = plan_filter({capacity, rate, Layout::kBalanced});
      const FilterPlan fast = plan_filter({capacity, rate, Layout::kFast});
      const FilterPlan classic = plan_filter({capacity, rate, Layout::kClassic});
      EXPECT_LE(size_over_textbook(balanced), 1.04);
      EXPECT_LE(size_over_textbook(fast), 1.12);
      EXPECT_LE(size_over_textbook(classic), 1.025);
      EXPECT_LT(fast.first_layer.lines_per_key, balanced.first_layer.lines_per_key);
      EXPECT_LT(balanced.first_layer.lines_per_key, classic.first_layer.lines_per_key);
      EXPECT_EQ(classic.first_layer.bits_per_line, 1);
    }
  }
}

TEST(Plan, PartitionsAreAMebibyteOrMoreUnlessAskedFor) {
  EXPECT_EQ(plan_filter({1000, 0.01}).spec.partitions, 1U);
  EXPECT_EQ(plan_filter({10'000'000, 0.01}).spec.partitions, 11U);
  EXPECT_EQ(plan_filter(kHeadline).spec.partitions, kMaxPartitions);
  EXPECT_EQ(plan_filter({.capacity = 10, .error_rate = 0.01, .partitions = 7}).spec.partitions, 7U);
}

TEST(Plan, AFilterThatMayNotGrowHasTheWholeErrorBudgetAndOneLayer) {
  FilterSpec fixed = kHeadline;
  fixed.expansion = 0;
  EXPECT_LT(plan_filter(fixed).bytes(), plan_filter(kHeadline).bytes());
  EXPECT_EQ(all_layers(plan_filter(fixed)).size(), 1U);
}

TEST(Plan, AllLayersTogetherHoldTheRateAndOverflowNothing) {
  for (const double rate : {1 - 0x1p-53, 0.99, 0.5, 0.01, 1e-7, 1e-15}) {
    for (const std::uint64_t capacity : {1ULL, 1000ULL, 1'400'000'000ULL, 1ULL << 49}) {
      if (collision_rate(static_cast<double>(capacity)) > rate / 2) continue;
      for (const std::uint32_t expansion : {1U, 2U, kMaxExpansion}) {
        SCOPED_TRACE(testing::Message() << capacity << " at " << rate << " by " << expansion);
        FilterPlan plan = plan_filter({capacity, rate, Layout::kBalanced, expansion});
        double total_rate = 0;
        double total_bits = 0;
        for (const LayerShape& shape : all_layers(plan)) {
          total_rate += error_rate_bound(shape, shape.key_limit) +
                        collision_rate(static_cast<double>(shape.key_limit) * plan.spec.partitions);
          total_bits += static_cast<double>(shape.lines) * kLineBits * plan.spec.partitions;
          EXPECT_GE(shape.key_limit, plan.first_layer.key_limit);
          plan.first_layer = shape;
          EXPECT_NO_THROW(validate(plan));
        }
        EXPECT_LE(total_rate, rate);
        EXPECT_LT(total_bits, 0x1p63);
      }
    }
  }
}

TEST(Plan, AnExpansionOfOneRepeatsTheLayerAndLaterDoublesIt) {
  const auto layers = all_layers(plan_filter({100, 0.01, Layout::kBalanced, 1}));
  ASSERT_GT(layers.back().key_limit, 1'000'000'000'000U);
  EXPECT_EQ(layers[23].key_limit, 100U);
  EXPECT_EQ(layers[24].key_limit, 200U);
}

TEST(Plan, RefusesWhatIsOutOfRangeOrCannotBeMetAndNamesTheCause) {
  const std::vector<std::pair<FilterSpec, std::string>> cases = {
      {{0, 0.01}, "capacity"},
      {{kNoLimit, 0.01}, "capacity"},
      {{100, 0}, "error rate"},
      {{100, 1}, "error rate"},
      {{100, -0.1}, "error rate"},
      {{100, std::nan("")}, "error rate"},
      {{100, 0.01, static_cast<Layout>(3)}, "layout"},
      {{100, 0.01, Layout::kFast, kMaxExpansion + 1}, "expansion"},
      {{100, 0.01, Layout::kFast, 2, kMaxPartitions + 1}, "partitions"},
      {{1'400'000'000, 1e-11}, "collide"},
      {{1, 5e-324}, "collide"},
      {{1ULL << 49, 5e-324}, "collide"},
  };
  for (const auto& [spec, cause] : cases) {
    try {
      plan_filter(spec);
      ADD_FAILURE() << "accepted a bad " << cause;
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::kInvalid);
      EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
    }
  }
}

TEST(Plan, ADamagedPlanIsNeverBuilt) {
  const std::vector<std::function<void(FilterPlan&)>> damages = {
      [](FilterPlan& plan) { plan.spec.partitions = 0; },
      [](FilterPlan& plan) { plan.spec.error_rate = 2; },
      [](FilterPlan& plan) { plan.first_layer.lines = 0; },
      [](FilterPlan& plan) { plan.first_layer.lines = std::uint64_t{1} << 58; },
      [](FilterPlan& plan) { plan.first_layer.key_limit = 0; },
      [](FilterPlan& plan) { plan.first_layer.lines_per_key = 0; },
      [](FilterPlan& plan) { plan.first_layer.lines_per_key = kMaxLinesPerKey + 1; },
      [](FilterPlan& plan) { plan.first_layer.bits_per_line = kMaxBitsPerLine + 1; },
  };
  for (const auto& damage : damages) {
    FilterPlan plan = plan_filter({100, 0.01});
    damage(plan);
    EXPECT_EQ(thrown_by([&] { TestFilter{plan}; }), ErrorCode::kInvalid);
  }
}

TEST(Plan, ThePortableLogarithmAgreesWithTheLibrarys) {
  for (const double x : {0.999999, 0.75, 0.5, 0.002, 1e-7, 1e-300}) {
    EXPECT_NEAR(portable_log(x) / std::log(x), 1, 1e-14) << x;
  }
}

}  // namespace
}  // namespace bloomgrid
