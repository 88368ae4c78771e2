#include <bloomgrid/asio.h>
#include <bloomgrid/bulk_loader.h>
#include <bloomgrid/client.h>
#include <gmock/gmock.h>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <csignal>
#include <fstream>
#include <thread>

#include "tests/support/keys.h"
#include "tests/support/socket.h"
#include "tests/support/test_cluster.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using testing::HasSubstr;

class Handle : public testing::Test {
 protected:
  std::filesystem::path file_of(const std::string& text) {
    std::ofstream(scratch.path() / "app.yaml") << text;
    return scratch.path() / "app.yaml";
  }

  Outcome cli(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), bloomgrid_binary());
    return run(arguments, {}, {.env = {"BLOOMGRID_SERVER=" + server.address()}});
  }

  ScratchDir scratch;
  TestServer server;
  Client client{{.servers = {server.address()}}};
  Filter filter = client.filter("f");
  Socket redis{server.resp_port()};
};

TEST_F(Handle, OneOfManyServicesInitialisesAndAllSeeWhetherTheyAgree) {
  std::array<std::future<Initialised>, 12> starts;
  for (auto& start : starts) {
    start = std::async(std::launch::async, [&] {
      return Client({.servers = {server.address()}}).filter("f").try_init(1000, 0.01);
    });
  }
  int created = 0;
  for (auto& start : starts) {
    const Initialised outcome = start.get();
    created += outcome ? 1 : 0;
    EXPECT_TRUE(outcome.matches);
  }
  EXPECT_EQ(created, 1);
  const Initialised other = filter.try_init(1000, 0.02);
  EXPECT_FALSE(other.created || other.matches);
  EXPECT_EQ(other.filter.spec.error_rate, 0.01);
}

TEST_F(Handle, TellsItsParametersAndCount) {
  EXPECT_EQ(error_of([&] { filter.add(1); })->code(), ErrorCode::kNotFound);
  filter.try_init(1000, 0.01);
  EXPECT_TRUE(filter.add(42));
  EXPECT_FALSE(filter.add("42"));
  EXPECT_EQ(filter.expected_insertions(), 1000);
  EXPECT_EQ(filter.false_probability(), 0.01);
  EXPECT_GT(filter.size(), 9585);
  EXPECT_THAT(filter.hash_iterations(), testing::AllOf(testing::Ge(6), testing::Le(8)));
  EXPECT_EQ(filter.count(), 1);
}

TEST_F(Handle, EveryInterfaceAgreesOnOddKeysUnderEveryHash) {
  const std::vector<std::string> keys = {"", std::string("a\0b", 3), "c\r\n", "\xff\xfe"};
  for (const std::string hash : {"xxh3", "murmur3", "siphash"}) {
    for (const bool sdk_adds : {true, false}) {
      // Each round replaces the filter under the same handle, and under the RESP connection.
      std::ignore = redis.ask({"DEL", "f"});
      ASSERT_EQ(cli({"create", "f", "--capacity=99", "--error-rate=1e-6", "--hash", hash, "--seed",
                     sdk_adds ? "1" : "2"})
                    .status,
                0);
      for (const std::string& key : keys) {
        ASSERT_TRUE(sdk_adds ? filter.add_batch({key}).get().keys[0] == Answer::kNew
                             : redis.ask({"BF.ADD", "f", key}) == ":1\r\n");
        EXPECT_TRUE(filter.contains(key));
        EXPECT_EQ(redis.ask({"BF.MEXISTS", "f", key, key + "x"}), "*2\r\n:1\r\n:0\r\n");
      }
    }
  }
  EXPECT_THAT(cli({"info", "f", "--json"}).out, HasSubstr(R"("hash":"siphash","seed":"2")"));
}

TEST_F(Handle, ACustomHashServesOnlyThoseWhoSupplyIt) {
  const auto with_hash = [&](const std::string& name, const std::string& hash) {
    return client.filter(
        name, {.custom_hash = CustomHash{hash, [](std::string_view key) { return key.size(); }}});
  };
  const Filter own = with_hash("f", "length");
  ASSERT_TRUE(own.try_init(100, 1e-6));
  own.add("abc");
  EXPECT_TRUE(own.contains("xyz"));
  EXPECT_FALSE(own.contains("ab"));

  const auto refusal = [](const Filter& other) {
    return std::string(error_of([&] { std::ignore = other.contains("abc"); })->what());
  };
  EXPECT_THAT(refusal(filter), HasSubstr("custom function \"length\""));
  EXPECT_THAT(refusal(with_hash("f", "other")), HasSubstr("custom function \"length\""));
  EXPECT_THAT(redis.ask({"BF.EXISTS", "f", "abc"}), testing::StartsWith("-ERR the filter hashes"));
  EXPECT_THAT(cli({"check", "f", "abc"}).err, HasSubstr("custom function \"length\""));
  client.create("plain", {.capacity = 10, .error_rate = 0.1});
  EXPECT_THAT(refusal(with_hash("plain", "length")), HasSubstr("was not made with"));
}

TEST_F(Handle, AnExplicitShapeTakesAnyNumberOfKeysAndReportsItsRate) {
  ASSERT_EQ(cli({"create", "f", "--bits=10_240", "--hashes=3"}).status, 0);
  EXPECT_FALSE(filter.add_batch(numbers(0, 5000)).get().error);
  server.restart();
  const FilterInfo info = filter.info();
  EXPECT_EQ(info.bits, 10'240);
  EXPECT_EQ(info.hashes, 3);
  EXPECT_NEAR(info.estimates->error_rate, 0.455, 0.03);
  EXPECT_EQ(count(filter.contains_batch(numbers(0, 5000)).get(), Answer::kMaybe), 5000);
  EXPECT_THAT(cli({"create", "g", "--bits=99"}).err, HasSubstr("--bits and --hashes go together"));
  EXPECT_THAT(cli({"create", "g", "--bits=99", "--hashes=1", "--capacity=5"}).err,
              HasSubstr("give either"));
}

TEST_F(Handle, FailsOpenOnlyWhenAskedAndOnlyInAnOutage) {
  const Client impatient({.servers = {server.address()}, .timeout = std::chrono::seconds(1)});
  const Filter open = impatient.filter("f", {.fail_open = true});
  EXPECT_EQ(error_of([&] { std::ignore = open.contains("a"); })->code(), ErrorCode::kNotFound);
  filter.try_init(10, 0.01);
  EXPECT_FALSE(open.contains("a"));
  server.kill();
  EXPECT_TRUE(open.contains("a"));
  EXPECT_TRUE(error_of([&] { open.add("a"); }));
  EXPECT_TRUE(error_of([&] { std::ignore = impatient.filter("f").contains("a"); }));
}

TEST_F(Handle, CompletesAsioTokensOnTheirOwnExecutors) {
  namespace asio = boost::asio;
  EXPECT_THROW(async_contains(filter, "a", asio::use_future).get(), Error);
  filter.try_init(100, 1e-6);
  EXPECT_TRUE(async_add(filter, "a", asio::use_future).get());
  EXPECT_EQ(count(async_add_batch(filter, {"a", "b", 3}, asio::use_future).get(), Answer::kNew), 2);

  asio::io_context context;
  std::optional<std::thread::id> ran_on;
  async_contains(filter, 3,
                 asio::bind_executor(context, [&](const std::exception_ptr& failure, bool maybe) {
                   EXPECT_TRUE(!failure && maybe);
                   ran_on = std::this_thread::get_id();
                 }));
  context.run();
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST_F(Handle, ACallbackMayHoldTheLastHandleButNotWait) {
  filter.try_init(100, 0.01);
  std::promise<std::optional<Error>> waited;
  {
    const Filter last = Client({.servers = {server.address()}}).filter("f");
    last.contains("a", [&waited, last](Answer, const Error*) {
      waited.set_value(error_of([&] { last.add("a"); }));
    });
  }
  EXPECT_THAT(waited.get_future().get()->what(), HasSubstr("may not make a call that waits"));
}

TEST_F(Handle, ABulkLoaderStoresEveryKeyOrThrows) {
  filter.try_init({.capacity = 300'000, .error_rate = 1e-9, .expansion = 0});
  BulkLoader loader(filter);
  for (int key = 0; key < 400'000; ++key) loader.add(key % 300'000);
  const BulkLoader::Totals totals = loader.flush();
  EXPECT_EQ(totals.keys, 400'000);
  EXPECT_EQ(totals.added, 300'000);
  loader.add("one too many");
  EXPECT_EQ(error_of([&] { loader.flush(); })->code(), ErrorCode::kFull);
}

TEST_F(Handle, IsSetUpFromYamlAsPeopleSaveIt) {
  const Filter made =
      connect(Config::load(file_of("\xef\xbb\xbfservers: " + server.address() +
                                   "\r\ntimeout: 5s\r\nbloom-filter:\r\n  name: y\r\n")));
  EXPECT_EQ(made.expected_insertions(), 20'000);
  EXPECT_EQ(made.false_probability(), 0.01);
  const Config config =
      Config::load(file_of("servers: [a:1, b:2]\ntoken: p\nbloom-filter: {name: n, "
                           "expectedInsertions: 1.4e9, falseProbability: 0.2%, failOpen: true}"));
  EXPECT_EQ(config.client.servers.back(), "b:2");
  EXPECT_EQ(config.expected_insertions, 1'400'000'000);
  EXPECT_EQ(config.false_probability, 0.002);
  EXPECT_TRUE(config.filter.fail_open);
}

TEST_F(Handle, BadYamlIsRefusedByLineAndCause) {
  const auto refusal = [&](const std::string& text) {
    return std::string(error_of([&] { Config::load(file_of(text)); })->what());
  };
  EXPECT_THAT(refusal("bloom-filter:\n  name: a\n  expectedInsertion: 5"),
              HasSubstr("line 3: unknown key \"expectedInsertion\""));
  EXPECT_THAT(refusal("server: a:1"), HasSubstr("line 1: unknown key \"server\""));
  EXPECT_THAT(refusal("bloom-filter: {name: a, name: b}"), HasSubstr("name is given twice"));
  EXPECT_THAT(refusal("bloom-filter: {name: a, falseProbability: 2}"),
              HasSubstr("falseProbability: "));
  EXPECT_THAT(refusal("timeout: 3000"), HasSubstr("give a unit"));
  EXPECT_THAT(refusal("timeout: 3s"), HasSubstr("with a name is needed"));
  EXPECT_THAT(error_of([&] { Config::load(scratch.path() / "none"); })->what(),
              HasSubstr("No such file"));
}

TEST_F(Handle, TheSignUpExampleSavesQueries) {
  const auto config = file_of("servers: " + server.address() + "\nbloom-filter: {name: phones}");
  const Outcome outcome = run({SIGN_UP_EXAMPLE, config, scratch.path() / "users.db"},
                              "check 1\nregister 1\ncheck 1\ncheck 2\nregister 1\n");
  EXPECT_EQ(outcome.out,
            "1 is free\n1 is registered\n1 is taken\n2 is free\n1 is taken\nsaved 2 of 3 queries\n")
      << outcome.err;
}

TEST_F(Handle, TheCrawlerExampleFetchesEachPageOnce) {
  EXPECT_EQ(run({CRAWLER_EXAMPLE, server.address(), "20000"}).out,
            "fetched 20000 pages, and skipped 40001 links\n");
  EXPECT_EQ(run({CRAWLER_EXAMPLE, server.address(), "20000"}).out,
            "fetched 0 pages, and skipped 1 links\n");
}

TEST(SharedHandle, SixtyFourThreadsGetNoWrongAnswerWhileARouterIsKilled) {
  constexpr int kThreads = 64;
  constexpr int kKeysEach = 150;
  TestCluster cluster;
  cluster.start_and_init();
  const Filter filter = cluster.client(0).filter("f");
  filter.try_init({.capacity = 100'000, .error_rate = 1e-9, .partitions = 32});
  std::atomic<int> done = 0;
  std::atomic<int> wrong = 0;
  std::array<std::atomic<int>, kKeysEach> winners{};
  std::array<std::future<void>, kThreads> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads[thread] = std::async(std::launch::async, [&, thread] {
      for (int i = 0; i < kKeysEach; ++i) {
        const int own = thread * kKeysEach + i;
        wrong += filter.contains(own) || filter.add(own) == Answer::kSeen || !filter.contains(own)
                     ? 1
                     : 0;
        winners[i] += filter.add(-1 - i) ? 1 : 0;
        if (++done == kThreads * kKeysEach / 3) cluster.router(0).kill();
      }
    });
  }
  for (auto& thread : threads) thread.get();
  EXPECT_EQ(wrong, 0);
  EXPECT_TRUE(std::ranges::all_of(winners, [](const auto& count) { return count <= 1; }));
}

}  // namespace
}  // namespace bloomgrid::test
