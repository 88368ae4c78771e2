#include <gtest/gtest.h>

#include <thread>

#include "node/service/pages.h"
#include "node/service/windows.h"
#include "tests/node/memory/holdings_support.h"
#include "tests/node/memory/list_journal.h"

// Any event loop may open a generation's partitions, which the simulation's one thread cannot show.
// Each test stops one loop halfway through that, and lets another run.
namespace bloomgrid::test {
namespace {

constexpr FilterId kFilter{8};
constexpr std::uint64_t kNumber = 1;

class Generations : public testing::Test {
 protected:
  Generations() {
    const cluster::Binding binding{
        .id = kFilter,
        .plan = plan_filter(
            {.capacity = 10'000, .error_rate = 0.01, .partitions = 2, .window_millis = 60'000})};
    holdings.open_partitions({kFilter, own_plan(binding.plan), {0, 1}, encode(binding)});
    generation = open({0});
  }

  std::shared_ptr<node::HeldFilter> open(std::vector<std::uint32_t> partitions) {
    return open_generation(holdings, *holdings.find(kFilter), kNumber, std::move(partitions));
  }

  // Gives `work` the time to reach a lock that the test holds.
  static std::jthread on_another_loop(std::function<void()> work) {
    std::jthread loop(std::move(work));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return loop;
  }

  ListJournal journal;
  node::Holdings holdings{4 << 20, journal};
  std::shared_ptr<node::HeldFilter> generation;
};

TEST_F(Generations, FreeingOneSlotKeepsThePartitionThatAnAddIsOpeningInAnother) {
  const cluster::SlotMap map{.slots = std::vector<cluster::Slot>(2)};
  const auto released = cluster::SlotSet().set(map.slot_of(kFilter, 0));

  auto opening = holdings.freeze();
  auto home = on_another_loop([&] { free_slots(holdings, map, generation->id, released); });
  generation->bits.open(1, 1);
  opening.unlock();
  home.join();

  EXPECT_EQ(holdings.find(generation->id), generation);
  EXPECT_EQ(generation->bits.layers(0), 0);
  EXPECT_EQ(generation->bits.layers(1), 1);
}

TEST_F(Generations, AnAddDoesNotCountOnAPartitionWhoseOpeningIsUndone) {
  std::unique_lock opening(generation->closing);
  generation->bits.open(1, 1);
  auto adder = on_another_loop([&] { open({1}); });
  generation->bits.close(1);  // as when there is no memory for the rest of that batch
  opening.unlock();
  adder.join();

  EXPECT_EQ(generation->bits.layers(1), 1);
}

}  // namespace
}  // namespace bloomgrid::test
