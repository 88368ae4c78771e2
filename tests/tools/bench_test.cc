#include <bloomgrid/client.h>
#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <csignal>
#include <deque>
#include <set>
#include <thread>

#include "tests/support/test_server.h"
#include "tools/bench/benchmark.h"
#include "tools/bench/latencies.h"
#include "tools/bench/resp_scanner.h"

namespace bloomgrid::bench {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
using Words = std::vector<std::string>;

Words bench_command(Words flags, const Words& more = {}) {
  flags.insert(flags.begin(), {test::bloomgrid_binary(), "bench"});
  flags.insert(flags.end(), more.begin(), more.end());
  return flags;
}

TEST(BenchKeys, AreConsecutivePhoneNumbers) {
  std::string expected;
  for (std::uint64_t i = 0; i < 25'000; ++i) expected += std::to_string(14'294'960'007 + i) + "\n";

  const auto printed = test::run(bench_command({"keys", "--from", "4294960007", "--count", "25k"}));

  EXPECT_EQ(printed.status, 0);
  EXPECT_TRUE(printed.out == expected) << printed.out.substr(0, 100);
}

TEST(BenchLatencies, QuantilesAreTrueToOnePercent) {
  Latencies latencies;
  for (int i = 1; i <= 1000; ++i) latencies.record(i * 1ms);

  EXPECT_NEAR(static_cast<double>(latencies.quantile(0.5) / 1ms), 500, 5);
  EXPECT_NEAR(static_cast<double>(latencies.quantile(0.99) / 1ms), 990, 9.9);
}

TEST(BenchRespScanner, FindsTheSameAnswersHoweverTheRepliesAreCut) {
  const std::string_view replies = ":1\r\n*3\r\n:0\r\n:1\r\n:1\r\n:0\r\n";
  for (std::size_t piece = 1; piece <= replies.size(); ++piece) {
    RespScanner scanner;
    std::vector<std::uint8_t> all;
    std::vector<std::uint8_t> answers;
    for (std::size_t at = 0; at < replies.size(); at += piece) {
      scanner.scan(replies.substr(at, piece), answers);
      all.insert(all.end(), answers.begin(), answers.end());
    }
    EXPECT_THAT(all, ElementsAre(1, 0, 1, 1, 0)) << "in pieces of " << piece;
  }
}

TEST(BenchRespScanner, AnErrorInsideAnArrayIsAFailure) {
  std::vector<std::uint8_t> answers;
  EXPECT_THAT([&] { RespScanner().scan("*2\r\n:1\r\n-ERR full\r\n", answers); },
              ThrowsMessage<Error>(HasSubstr("ERR full")));
}

// An exact set in place of a filter, which acknowledges its `lost_add`-th key without keeping it.
class ForgetfulDoor final : public Door {
 public:
  explicit ForgetfulDoor(std::uint64_t lost_add) : lost_add_(lost_add) {}

  void create(const std::string& /*name*/, const FilterSpec& /*spec*/) override {}
  void drop(const std::string& /*name*/) override { keys_.clear(); }
  void use(const Words& /*names*/) override {}
  void stall_once(std::chrono::milliseconds time) { stall_ = time; }
  [[nodiscard]] bool empty() const { return keys_.empty(); }

  void send(std::size_t connection, std::span<const Request> requests) override {
    for (const auto& [operation, count, first, filter] : requests) {
      for (std::uint64_t i = first; i < first + count; ++i) {
        const bool adding = operation == Operation::kAdd;
        if (adding && ++adds_ != lost_add_) keys_.emplace(filter, member_of_pair(i));
        answers_.emplace_back(connection, adding || keys_.contains({filter, i}));
      }
    }
  }

  void receive(const Listener& listener, Clock::time_point /*deadline*/) override {
    std::this_thread::sleep_for(std::exchange(stall_, 0ms));
    const auto [connection, answer] = answers_.front();
    answers_.pop_front();
    listener({connection, {&answer, 1}});
  }

 private:
  std::uint64_t lost_add_;
  std::uint64_t adds_ = 0;
  std::set<std::pair<std::uint32_t, std::uint64_t>> keys_;
  std::deque<std::pair<std::size_t, std::uint8_t>> answers_;
  std::chrono::milliseconds stall_{};
};

TEST(Bench, OneLostKeyFailsTheRunAndTheFilterIsStillDropped) {
  const Benchmark benchmark = {.spec = {.capacity = 100, .error_rate = 0.01},
                               .traffic = {.batch = 7, .pipeline = 2}};
  const std::atomic<bool> interrupted = false;
  for (std::uint64_t lost = 1; lost <= 100; ++lost) {
    ForgetfulDoor door(lost);
    EXPECT_THAT([&] { run(benchmark, door, interrupted); },
                ThrowsMessage<Error>(HasSubstr("false negative")));
    EXPECT_TRUE(door.empty());
  }
  ForgetfulDoor faithful(0);
  EXPECT_EQ(run(benchmark, faithful, interrupted).lookups.false_positives, 0);
}

TEST(Bench, AKeyLostDuringAMixOverSeveralFiltersFailsTheRun) {
  const Benchmark benchmark = {.spec = {.capacity = 100, .error_rate = 0.01},
                               .keys = 70,
                               .traffic = {.batch = 7},
                               .filters = 3,
                               .mix = 0.5};
  const std::atomic<bool> interrupted = false;
  ForgetfulDoor faithful(0);
  const Report report = run(benchmark, faithful, interrupted);
  EXPECT_EQ(report.mixed.added, 35);
  EXPECT_NEAR(static_cast<double>(report.mixed.keys), 70, 7);

  ForgetfulDoor door(report.warm_up_keys + 70);
  EXPECT_THAT([&] { run(benchmark, door, interrupted); },
              ThrowsMessage<Error>(HasSubstr("false negative")));
}

TEST(Bench, AtAFixedRateAStallCountsAgainstEveryRequestThatItHeldBack) {
  ForgetfulDoor door(0);
  door.stall_once(200ms);

  // All are due within 100 ms, so none can have waited less than the other 100.
  const Measurement adds = drive(door, {.batch = 1, .connections = 1}, {.rate = 1000},
                                 sweep(Operation::kAdd, {.count = 100}), false);

  EXPECT_EQ(adds.keys, 100);
  EXPECT_GE(adds.p50, 100ms);
}

TEST(Bench, TheKernelNeedsNoServer) {
  const auto outcome = test::run(bench_command({"--kernel", "--capacity", "50k", "--json"}));

  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_GT(boost::json::parse(outcome.out).at("lookups").at("keys_per_second").as_double(), 0);
}

TEST(Bench, BadOptionsAreRefusedByName) {
  const test::TestServer server;
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"--batch", "0"}, "batch size"},
      {{"--connections", "0"}, "connections"},
      {{"--pipeline", "1e9"}, "pipeline depth"},
      {{"--key-size", "3"}, "key size"},
      {{"--key-size", "8", "--keys", "1e8"}, "8-byte keys"},
      {{"--rate", "0"}, "--rate"},
      {{"--filters", "0"}, "number of filters"},
      {{"--only", "lookups"}, "--filter"},
      {{"--kernel", "--batch", "5"}, "--kernel takes only"},
      {{"--resp", server.address(), "--layout", "fast"}, "--layout"},
      {{"keys", "--from", "9e10", "--count", "1"}, "there are only"}};
  for (const auto& [flags, cause] : cases) {
    const auto outcome = test::run(bench_command({"--server", server.address()}, flags));
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
}

// The parameter is the flag that chooses the door.
class BenchDoor : public testing::TestWithParam<std::string> {
 protected:
  BenchDoor() { client_.create("mine", {.capacity = 100, .error_rate = 0.01}); }

  [[nodiscard]] Words command(const Words& flags) const {
    const auto port = GetParam() == "resp" ? server_.resp_port() : server_.rpc_port();
    return bench_command({"--" + GetParam(), "127.0.0.1:" + std::to_string(port), "--json"}, flags);
  }
  [[nodiscard]] std::vector<FilterInfo> filters() const { return client_.list(); }
  void kill_server() { server_.kill(); }

  void await_adds(test::Process& bench) const {
    bench.wait_until([this] { return filters().front().inserted > 1; });
  }

  void expect_only_the_users_untouched_filter() const {
    const std::vector<FilterInfo> left = filters();
    ASSERT_EQ(left.size(), 1);
    EXPECT_EQ(left[0].name, "mine");
    EXPECT_EQ(left[0].inserted, 0);
  }

 private:
  test::TestServer server_;
  Client client_{{.servers = {server_.address()}}};
};

INSTANTIATE_TEST_SUITE_P(, BenchDoor, testing::Values("server", "resp"),
                         [](const auto& door) { return door.param; });

TEST_P(BenchDoor, MeasuresTheErrorRateWithAnyTrafficAndLeavesNothingBehind) {
  const std::vector<Words> traffics = {
      {},
      {"--batch", "1", "--connections", "5", "--pipeline", "16", "--key-size", "8"},
      {"--batch", "3001", "--connections", "1", "--pipeline", "8", "--key-size", "1000"}};
  for (Words flags : traffics) {
    flags.insert(flags.end(), {"--capacity", "10k", "--error-rate", "5%"});
    const auto outcome = test::run(command(flags));
    ASSERT_EQ(outcome.status, 0) << outcome.err;

    const auto report = boost::json::parse(outcome.out);
    const std::int64_t added = report.at("adds").at("keys").as_int64();
    EXPECT_EQ(added + report.at("warm_up_keys").as_int64(), 10'000);
    EXPECT_EQ(report.at("lookups").at("keys").as_int64(), 2 * added);
    EXPECT_NEAR(report.at("lookups").at("false_positive_rate").as_double(), 0.04, 0.025);
  }
  expect_only_the_users_untouched_filter();
}

TEST_P(BenchDoor, MixesAtAFixedRateOverSmallFiltersUntilItsTimeIsUp) {
  const auto outcome =
      test::run(command({"--capacity", "1k", "--filters", "5", "--batch", "9", "--keys", "1e9",
                         "--mix", "50%", "--rate", "10k", "--seconds", "200ms"}));

  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto report = boost::json::parse(outcome.out);
  EXPECT_LE(report.at("adds").at("keys").as_int64(), 2009);
  EXPECT_LE(report.at("mixed").at("keys").as_int64(), 2009);
  EXPECT_GT(report.at("first_add_us").as_double(), 0);
  expect_only_the_users_untouched_filter();
}

TEST_P(BenchDoor, FindsInAnExistingFilterOnlyWhatAnEarlierRunAdded) {
  const auto phase = [this](const char* only, const char* from) {
    return test::run(command({"--filter", "mine", "--keys", "50", "--only", only, "--from", from}));
  };

  EXPECT_EQ(phase("adds", "1000").status, 0);

  EXPECT_EQ(phase("lookups", "1000").status, 0);
  EXPECT_THAT(phase("lookups", "0").err, HasSubstr("false negative"));
}

TEST_P(BenchDoor, DropsItsFilterOnCtrlC) {
  // Too small a filter for a long warm-up, so a deep backlog of adds is there from the start.
  test::Process bench(command({"--capacity", "2k", "--keys", "100M", "--pipeline", "300"}));
  await_adds(bench);

  bench.signal(SIGINT);

  EXPECT_THAT(bench.wait().err, HasSubstr("interrupted"));
  expect_only_the_users_untouched_filter();
}

TEST_P(BenchDoor, NamesTheFilterThatItCouldNotDrop) {
  test::Process bench(command({"--keys", "100M", "--batch", "10", "--timeout", "3s"}));
  await_adds(bench);
  const std::string name = filters().front().name;

  kill_server();

  const test::Outcome outcome = bench.wait();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr(name + " may be left"));
}

}  // namespace
}  // namespace bloomgrid::bench
