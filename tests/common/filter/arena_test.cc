#include "common/filter/arena.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>

#include "tests/common/filter/test_filter.h"

namespace bloomgrid {
namespace {

constexpr std::uint64_t kMiB = 1 << 20;

bool is_filled_with(const std::byte* block, std::uint64_t bytes, std::byte value) {
  return block[0] == value && std::memcmp(block, block + 1, bytes - 1) == 0;
}

std::uint64_t resident_bytes(std::byte* block, std::uint64_t bytes) {
  const auto page_bytes = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  std::vector<unsigned char> pages(bytes / page_bytes);
  EXPECT_EQ(mincore(block, bytes, pages.data()), 0);
  return page_bytes * std::ranges::count_if(pages, [](unsigned char page) { return page & 1; });
}

// Allocates and releases at random, checking that blocks come zeroed and keep what is written.
void churn(Arena& arena, unsigned seed) {
  struct Block {
    std::byte* start = nullptr;
    std::uint64_t bytes = 0;
    std::byte value{};
  };
  std::mt19937_64 random(seed);
  std::vector<Block> blocks(64);
  const auto release = [&](const Block& block) {
    if (block.start == nullptr) return;
    EXPECT_TRUE(is_filled_with(block.start, block.bytes, block.value));
    arena.release(block.start, block.bytes);
  };
  for (int step = 0; step < 2000; ++step) {
    Block& block = blocks[random() % blocks.size()];
    release(block);
    const std::uint64_t most = std::uint64_t{1} << (random() % 23);
    block.bytes = 1 + random() % most;
    block.start = arena.allocate(block.bytes);
    ASSERT_NE(block.start, nullptr);
    ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block.start) % kLineBytes, 0U);
    ASSERT_TRUE(is_filled_with(block.start, block.bytes, std::byte{0}));
    block.value = static_cast<std::byte>(1 + step % 255);
    std::memset(block.start, static_cast<int>(block.value), block.bytes);
  }
  std::ranges::for_each(blocks, release);
}

TEST(Arena, BlocksAreZeroedAlignedAndApartThroughReuseByTwoThreads) {
  Arena arena(kNoLimit);
  std::thread other([&] { churn(arena, 1); });
  churn(arena, 2);
  other.join();
  EXPECT_EQ(arena.used_bytes(), 0U);
}

TEST(Arena, BlocksAndChargesShareOneLimit) {
  Arena arena(1024);
  std::byte* block = arena.allocate(640);
  ASSERT_NE(block, nullptr);
  EXPECT_TRUE(arena.charge(384));
  EXPECT_FALSE(arena.charge(1));
  EXPECT_EQ(arena.allocate(64), nullptr);
  EXPECT_EQ(arena.used_bytes(), 1024U);

  arena.release(block, 640);
  arena.refund(384);
  EXPECT_NE(arena.allocate(1024), nullptr);
}

TEST(Arena, RefusesWhatTheSystemCannotGive) {
  Arena arena(kNoLimit);
  EXPECT_EQ(arena.allocate(std::uint64_t{1} << 60), nullptr);
  EXPECT_EQ(arena.allocate(kNoLimit), nullptr);
  EXPECT_EQ(arena.used_bytes(), 0U);
}

TEST(Arena, MemoryIsResidentOnlyBetweenTouchAndRelease) {
  Arena arena(kNoLimit);
  std::byte* block = arena.allocate(16 * kMiB);
  ASSERT_NE(arena.allocate(64), nullptr);  // keeps the region mapped
  EXPECT_EQ(resident_bytes(block, 16 * kMiB), 0U);
  std::memset(block, 1, 16 * kMiB);
  EXPECT_EQ(resident_bytes(block, 16 * kMiB), 16 * kMiB);
  arena.release(block, 16 * kMiB);
  EXPECT_EQ(resident_bytes(block, 16 * kMiB), 0U);
}

TEST(Arena, PartitionsOfALargeFilterLieEndToEnd) {
  Arena arena(kNoLimit);
  const std::uint64_t bytes = 35'687 * kLineBytes;
  int breaks = 0;
  std::byte* end = nullptr;
  for (int i = 0; i < 1024; ++i) {
    std::byte* block = arena.allocate(bytes);
    breaks += block == end ? 0 : 1;
    end = block + bytes;
  }
  EXPECT_LE(breaks, 10);
  EXPECT_EQ(arena.used_bytes(), 1024 * bytes);
}

TEST(Arena, ASmallFilterCostsLittleMoreThanItsBitsAndGivesItAllBack) {
  Arena arena(kNoLimit);
  const FilterPlan plan = plan_filter({.capacity = 1000, .error_rate = 0.01});
  {
    PartitionedFilter filter(plan, arena);
    filter.open(0, 1);
    EXPECT_GT(arena.used_bytes(), plan.bytes());
    EXPECT_LT(arena.used_bytes(), plan.bytes() + 512);
    filter.open(0, 5);
  }
  EXPECT_EQ(arena.used_bytes(), 0U);
}

}  // namespace
}  // namespace bloomgrid
