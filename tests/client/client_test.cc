#include <bloomgrid/client.h>
#include <gtest/gtest.h>

#include <csignal>
#include <thread>

#include "tests/support/keys.h"
#include "tests/support/socket.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

class Sdk : public testing::Test {
 protected:
  TestServer server{{"--nodes", "3", "--threads", "2", "--max-memory", "96MiB"}};
  Client client{{.servers = {server.address()}}};
};

constexpr FilterSpec kSharded{.capacity = 200'000, .error_rate = 1e-9, .partitions = 64};

TEST_F(Sdk, AnswersEachKeyOfAShardedBatchInItsPlace) {
  const Filter filter = client.create("f", kSharded);
  const NumberedKeys all(0, 30'000);
  std::vector<std::string_view> thirds;
  for (std::size_t i = 0; i < all.views().size(); i += 3) thirds.push_back(all.views()[i]);
  EXPECT_EQ(count(filter.add_batch(thirds).get(), Answer::kNew), thirds.size());

  const Answers found = filter.contains_batch(all.views()).get();
  const Answers added = filter.add_batch(all.views()).get();
  for (std::size_t i = 0; i < all.views().size(); ++i) {
    ASSERT_EQ(found.keys[i], i % 3 == 0 ? Answer::kMaybe : Answer::kAbsent) << i;
    ASSERT_EQ(added.keys[i], i % 3 == 0 ? Answer::kSeen : Answer::kNew) << i;
  }
  EXPECT_EQ(filter.info().inserted, 30'000);
  EXPECT_NEAR(filter.info().estimates->count, 30'000, 300);
}

TEST_F(Sdk, RacingClientsGetOneNewForEachKey) {
  client.create("f", kSharded);
  std::atomic<std::size_t> winners = 0;
  std::vector<std::jthread> racers;
  racers.reserve(4);
  for (int racer = 0; racer < 4; ++racer) {
    racers.emplace_back([&] {
      const Filter filter = Client({.servers = {server.address()}}).open("f");
      for (int batch = 0; batch < 100; ++batch) {
        winners +=
            count(filter.add_batch(NumberedKeys(batch * 100, 100).views()).get(), Answer::kNew);
      }
    });
  }
  racers.clear();
  EXPECT_EQ(winners, 10'000);
}

TEST_F(Sdk, SharesItsKeysWithRedisClients) {
  const Filter filter = client.create("f", kSharded);
  Socket redis(server.resp_port());
  const std::string binary("\0\xff\r\n", 4);
  EXPECT_EQ(filter.add(binary), Answer::kNew);
  EXPECT_EQ(redis.ask({"BF.EXISTS", "f", binary}), ":1\r\n");
  EXPECT_EQ(redis.ask({"BF.ADD", "f", ""}), ":1\r\n");
  EXPECT_TRUE(filter.contains(""));
}

TEST_F(Sdk, AHandleFollowsItsNameThroughClearAndDrop) {
  const Filter filter = client.create("f", kSharded);
  const Client other({.servers = {server.address()}});
  filter.add("a");
  other.open("f").clear();
  EXPECT_FALSE(filter.contains("a"));
  EXPECT_EQ(filter.add("a"), Answer::kNew);
  other.open("f").drop();
  EXPECT_EQ(error_of([&] { (void)filter.contains("a"); })->code(), ErrorCode::kNotFound);
  EXPECT_TRUE(client.list().empty());
}

TEST_F(Sdk, AFilterThatDoesNotFitLeavesNothingBehind) {
  const FilterSpec large{.capacity = 60'000'000, .error_rate = 0.01};  // about 70 MiB
  const Filter first = client.create("first", large);
  EXPECT_EQ(error_of([&] { client.create("second", large); })->code(), ErrorCode::kNoMemory);
  EXPECT_EQ(client.list().size(), 1);
  first.clear();  // needs no second copy
  first.drop();
  client.create("second", large);
  EXPECT_EQ(client.list().front().name, "second");
}

TEST_F(Sdk, AFilterThatCannotGrowRefusesNewKeysAndKeepsTheOld) {
  const Filter filter =
      client.create("f", {.capacity = 1000, .error_rate = 1e-9, .expansion = 32768});
  const NumberedKeys keys(0, 1100);
  const Answers added = filter.add_batch(keys.views()).get();
  EXPECT_EQ(added.error->code(), ErrorCode::kNoMemory);
  EXPECT_EQ(count(added, Answer::kNew), 1000);
  EXPECT_EQ(count(added, Answer::kFailed), 100);
  EXPECT_EQ(count(filter.contains_batch(keys.views()).get(), Answer::kMaybe), 1000);
}

TEST_F(Sdk, RefusesWhatIsPastALimit) {
  const Filter filter = client.create("f", kSharded);
  const std::string long_key(limits::kKeyBytes + 1, 'x');
  EXPECT_EQ(error_of([&] { filter.add(long_key); })->code(), ErrorCode::kInvalid);
  const std::vector<std::string_view> many(limits::kKeysPerCall + 1, "a");
  EXPECT_EQ(filter.add_batch(many).get().error->code(), ErrorCode::kInvalid);
  EXPECT_EQ(count(filter.add_batch(std::span(many).subspan(1)).get(), Answer::kNew), 1);
  EXPECT_TRUE(filter.add_batch({}).get().keys.empty());
}

TEST_F(Sdk, AResentAddIsNeverToldSeen) {
  const Filter filter = client.create("f", kSharded);
  filter.add("old");
  server.process().signal(SIGSTOP);
  const std::vector<std::string_view> keys = {"old", "new"};
  auto added = filter.add_batch(keys);
  ASSERT_EQ(added.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  server.restart();
  const Answers answers = added.get();
  EXPECT_EQ(answers.keys[0], Answer::kStored);
  EXPECT_TRUE(answers.keys[1] == Answer::kNew || answers.keys[1] == Answer::kStored);
}

TEST_F(Sdk, AHungServerIsAnErrorAndNeverAbsent) {
  client.create("f", kSharded);
  const Filter filter =
      Client({.servers = {server.address()}, .timeout = std::chrono::seconds(1)}).open("f");
  server.process().signal(SIGSTOP);
  EXPECT_EQ(error_of([&] { (void)filter.contains("a"); })->code(), ErrorCode::kUnavailable);
  server.process().signal(SIGCONT);
  EXPECT_FALSE(filter.contains("a"));
}

TEST_F(Sdk, BatchesThatTravelTogetherAreEachAnsweredInOrderWithTheirOwnErrors) {
  const Filter filter =
      client.create("small", {.capacity = 40, .error_rate = 1e-9, .expansion = 0});
  server.process().signal(SIGSTOP);
  std::vector<std::future<Answers>> batches;
  batches.reserve(51);
  for (int key = 0; key < 50; ++key) batches.push_back(filter.add_batch({key, 0}));
  batches.push_back(filter.add_batch({1}));
  server.process().signal(SIGCONT);
  for (int key = 0; key < 50; ++key) {
    const Answers answers = batches[key].get();
    EXPECT_EQ(answers.keys,
              (std::vector{key < 40 ? Answer::kNew : Answer::kFailed, Answer::kSeen}));
    EXPECT_EQ(answers.error.has_value(), key >= 40);
  }
  EXPECT_FALSE(batches.back().get().error);
}

TEST_F(Sdk, BatchesThatWaitTheirTurnFailWhenTheClientIsClosed) {
  std::vector<std::future<Answers>> batches;
  {
    const Filter filter =
        Client({{server.address()}}).create("closed", {.capacity = 40, .error_rate = 0.01});
    server.process().signal(SIGSTOP);
    for (int key = 0; key < 10; ++key) batches.push_back(filter.contains_batch({key}));
  }
  for (auto& batch : batches) EXPECT_EQ(batch.get().keys, std::vector{Answer::kFailed});
}

TEST_F(Sdk, RehashesForAFilterMadeAnewWithAnotherSeed) {
  const Filter filter = client.create("f", kSharded);
  server.kill();
  std::filesystem::remove_all(server.data());
  server.restart();
  Client({.servers = {server.address()}}).create("f", kSharded).add("a");
  EXPECT_TRUE(filter.contains("a"));
}

}  // namespace
}  // namespace bloomgrid::test
