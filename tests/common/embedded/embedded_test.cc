#include <bloomgrid/bloom_filter.h>
#include <bloomgrid/frozen_filter.h>
#include <gtest/gtest.h>

#include <boost/json/parse.hpp>
#include <cmath>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/hex.h"
#include "tests/support/keys.h"

namespace bloomgrid::test {
namespace {

using Numbers = BloomFilter<int>;

template <typename Filter>
double share_found(const Filter& filter, int first, int count) {
  const std::vector<bool> found = filter.might_contain_each(numbers(first, count));
  return static_cast<double>(std::ranges::count(found, true)) / count;
}

std::string saved(const Numbers& filter) {
  std::ostringstream bytes;
  filter.save(bytes);
  return bytes.str();
}

template <typename... Functions>
Numbers loaded(const std::string& bytes, Functions... functions) {
  std::istringstream input(bytes);
  return Numbers::load(input, functions...);
}

struct Point {
  int x;
  int y;
};
std::string bloomgrid_key(const Point& point) {
  return std::to_string(point.x) + "," + std::to_string(point.y);
}

TEST(Key, IsTheSameBytesWhateverItsType) {
  EXPECT_EQ(Key(-42).bytes(), "-42");
  EXPECT_EQ(Key(UINT64_MAX).bytes(), "18446744073709551615");
  EXPECT_EQ(Key(std::vector<std::uint8_t>{'a', 0}).bytes(), std::string_view("a\0", 2));
  EXPECT_EQ(Key(std::array{std::byte{'b'}}).bytes(), "b");
  EXPECT_EQ(Key(Point{1, 2}).bytes(), "1,2");
  static_assert(!std::constructible_from<Key, char> && !std::constructible_from<Key, double>);
}

TEST(Hashers, GiveTheirPublishedValues) {
  EXPECT_EQ(hashers::xxh3("", 0), 0x2d06800538d394c2);
  EXPECT_EQ(hashers::murmur3("hello", 0), 0xcbd8a7b341bd9b02);
  EXPECT_EQ(hashers::siphash("", 0), 0x1e924b9d737700d7);
}

TEST(EmbeddedFilter, HoldsItsRateWithEveryHashAndPastCapacity) {
  std::vector<Numbers> filters;
  for (const auto function :
       {HashFunction::kXxh3, HashFunction::kMurmur3, HashFunction::kSipHash}) {
    filters.push_back(Numbers::with_capacity(5000, 0.01, {function}));
  }
  filters.push_back(Numbers::with_capacity(5000, 0.01, hashers::murmur2));
  filters.push_back(Numbers::with_capacity(5000, 0.01, hashers::jenkins));
  filters.push_back(
      Numbers::with_capacity(5000, 0.01, [](int value, std::uint32_t) { return value; }));
  for (Numbers& filter : filters) {
    EXPECT_NEAR(static_cast<double>(filter.add_all(numbers(0, 20'000))), 20'000, 200);
    EXPECT_EQ(share_found(filter, 0, 20'000), 1);
    EXPECT_NEAR(share_found(filter, 1'000'000, 50'000), 0.0075, 0.0035);
  }
}

TEST(EmbeddedFilter, AnExplicitShapeFollowsTheTextbook) {
  std::vector<Numbers> filters;
  filters.push_back(Numbers::with_shape(51'200, 3));
  filters.push_back(Numbers::with_seeded_function(51'200, 3, hashers::murmur3));
  filters.push_back(Numbers::with_seeded_function(51'200, 3, hashers::jenkins));
  for (Numbers& filter : filters) {
    const auto added = static_cast<double>(filter.add_all(numbers(0, 5000)));
    EXPECT_EQ(filter.bit_size(), 51'200);
    EXPECT_EQ(filter.hash_count(), 3);
    const double fill = 1 - std::exp(-3 * added / 51'200);
    EXPECT_NEAR(filter.estimated_false_positive_probability(), std::pow(fill, 3), 1e-12);
    EXPECT_NEAR(filter.fill_ratio(), fill, 0.01);
    EXPECT_NEAR(share_found(filter, 5000, 50'000), std::pow(fill, 3), 0.003);
    filter.clear();
    EXPECT_EQ(filter.inserted(), 0);
    EXPECT_EQ(share_found(filter, 0, 5000), 0);
  }
}

TEST(EmbeddedFilter, EachFunctionSetsOneBitAtItsValueFloorModuloTheSize) {
  auto filter = Numbers::with_functions(
      10, {[](int value) { return value; }, [](int) { return std::int64_t{INT64_MIN}; }});
  EXPECT_TRUE(filter.add(-3));
  EXPECT_FALSE(filter.add(17));
  EXPECT_EQ(filter.fill_ratio(), 0.2);
  EXPECT_TRUE(filter.might_contain(2));  // -2^63 is 2 modulo 10
  EXPECT_FALSE(filter.might_contain(3));
}

TEST(EmbeddedFilter, RefusesNoBitsAndNoFunctions) {
  const auto same = [](int value) { return value; };
  EXPECT_EQ(error_of([&] { Numbers::with_functions(0, {same}); })->code(), ErrorCode::kInvalid);
  EXPECT_EQ(error_of([] { Numbers::with_functions(10, {}); })->code(), ErrorCode::kInvalid);
  EXPECT_EQ(error_of([] { Numbers::with_shape(0, 3); })->code(), ErrorCode::kInvalid);
  EXPECT_EQ(error_of([] { Numbers::with_shape(10, 0); })->code(), ErrorCode::kInvalid);
}

TEST(EmbeddedFilter, AUnionHoldsBothOrChangesNothing) {
  const auto filled = [](int first, int count, HashSpec hash = {}) {
    auto filter = Numbers::with_capacity(10'000, 0.01, hash);
    filter.add_all(numbers(first, count));
    return filter;
  };
  Numbers filter = filled(0, 6000);
  filter.unite(filled(3000, 6000));
  EXPECT_EQ(share_found(filter, 0, 9000), 1);
  EXPECT_NEAR(static_cast<double>(filter.inserted()), 9000, 200);

  const std::string before = saved(filter);
  EXPECT_EQ(error_of([&] { filter.unite(filled(20'000, 3000)); })->code(), ErrorCode::kFull);
  EXPECT_EQ(error_of([&] { filter.unite(filled(0, 1, {.seed = 1})); })->code(),
            ErrorCode::kInvalid);
  EXPECT_EQ(error_of([&] { filter.unite(Numbers::with_shape(512, 1)); })->code(),
            ErrorCode::kInvalid);
  EXPECT_TRUE(saved(filter) == before);

  Numbers empty = filled(0, 0);
  empty.unite(filled(0, 25'000));
  EXPECT_EQ(share_found(empty, 0, 25'000), 1);
}

TEST(EmbeddedFilter, LoadsWhatItSaved) {
  auto grown = Numbers::with_capacity(100, 0.01, {HashFunction::kSipHash, 7});
  auto plain = Numbers::with_seeded_function(9001, 4, hashers::murmur2);
  grown.add_all(numbers(0, 1000));
  plain.add_all(numbers(0, 1000));
  EXPECT_EQ(share_found(loaded(saved(grown)), 0, 1000), 1);
  EXPECT_EQ(loaded(saved(grown)).inserted(), grown.inserted());
  EXPECT_EQ(share_found(loaded(saved(plain), hashers::murmur2), 0, 1000), 1);
  EXPECT_EQ(error_of([&] { loaded(saved(plain)); })->code(), ErrorCode::kInvalid);
  EXPECT_EQ(error_of([&] { loaded(saved(grown), hashers::xxh3); })->code(), ErrorCode::kInvalid);
  EXPECT_LT(saved(Numbers::with_capacity(100'000'000, 0.01)).size(), 100'000);
}

TEST(EmbeddedFilter, RefusesEveryChangedOrMissingByte) {
  auto planned = Numbers::with_capacity(10, 0.01, hashers::xxh3);
  auto plain = Numbers::with_seeded_function(100, 2, hashers::xxh3);
  for (Numbers* filter : {&planned, &plain}) {
    filter->add_all(numbers(0, 15));
    const std::string bytes = saved(*filter);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      std::string changed = bytes;
      changed[at] ^= 0x10;
      ASSERT_TRUE(error_of([&] { loaded(changed, hashers::xxh3); })) << at;
      ASSERT_TRUE(error_of([&] { loaded(bytes.substr(0, at), hashers::xxh3); })) << at;
    }
  }
}

TEST(EmbeddedFilter, KeepsItsStoredForms) {
  auto planned = Numbers::with_capacity(10, 0.01);
  auto plain = Numbers::with_seeded_function(100, 2, hashers::murmur2);
  auto other = Numbers::with_seeded_function(100, 2, hashers::jenkins);
  for (Numbers* filter : {&planned, &plain, &other}) filter->add_all(numbers(0, 15));
  EXPECT_EQ(hashers::xxh3(saved(planned), 0), 18344893755382189981U);
  EXPECT_EQ(hashers::xxh3(saved(plain) + saved(other), 0), 9333476296948247041U);
  EXPECT_EQ(hex(FrozenFilter::build({"a", 7}, 3, 10)), "024400820000800003424701");
}

TEST(EmbeddedFilter, TheConcurrentOneHasOneWinnerForEachKey) {
  auto filter = ConcurrentBloomFilter<int>::with_capacity(1000, 1e-9);
  std::atomic<int> winners = 0;
  std::atomic<int> lost = 0;
  std::array<std::thread, 8> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (const int key : numbers(0, 5000)) {
        winners += filter.add(key) ? 1 : 0;
        lost += filter.might_contain(key) ? 0 : 1;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(winners, 5000);
  EXPECT_EQ(lost, 0);
}

TEST(FrozenFilter, AnswersFromItsBytes) {
  const std::string bytes = FrozenFilter::build(numbers(0, 5000), 7, 10);
  const auto found = [filter = FrozenFilter(bytes)](int key) { return filter.might_contain(key); };
  EXPECT_TRUE(std::ranges::all_of(numbers(0, 5000), found));
  EXPECT_NEAR(static_cast<double>(std::ranges::count_if(numbers(5000, 50'000), found)), 410, 100);
  EXPECT_EQ(error_of([&] { FrozenFilter(bytes.substr(0, 100)); })->code(), ErrorCode::kDamaged);
}

// The vectors are what MiniBase's own BloomFilter.generate returned.
TEST(FrozenFilter, MatchesMinibaseByteForByte) {
  std::ifstream vectors(MINIBASE_VECTORS);
  int checked = 0;
  for (std::string line; std::getline(vectors, line); ++checked) {
    const boost::json::value vector = boost::json::parse(line);
    const auto hashes = vector.at("hashes").to_number<std::uint32_t>();
    KeyList keys;
    for (const auto& key : vector.at("keys").as_array()) keys.push_back(key.as_string().c_str());
    const std::string bytes =
        minibase::build(keys, hashes, vector.at("bits_per_key").to_number<std::uint32_t>());
    EXPECT_EQ(hex(bytes), vector.at("bytes_hex").as_string().c_str());
    for (std::size_t i = 0; i < keys.size(); ++i)
      EXPECT_TRUE(minibase::might_contain(bytes, hashes, keys[i]));
    EXPECT_FALSE(minibase::might_contain(bytes, hashes, "a stranger"));
  }
  EXPECT_EQ(checked, 5);
}

}  // namespace
}  // namespace bloomgrid::test
