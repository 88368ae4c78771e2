// Unions, exports and backups, against `serve`.

#include <bloomgrid/bloom_filter.h>
#include <bloomgrid/client.h>
#include <gmock/gmock.h>

#include <deque>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "tests/support/eventually.h"
#include "tests/support/keys.h"
#include "tests/support/socket.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using testing::HasSubstr;

// Three partitions, of three extents each.
constexpr FilterSpec kSpec{.capacity = 2'000'000, .error_rate = 0.002};
constexpr FilterSpec kSmall{.capacity = 10'000, .error_rate = 0.001};
constexpr FilterSpec kWindowed{.capacity = 1000, .error_rate = 0.001, .window_millis = 3'600'000};

std::size_t found(const Filter& filter, int first, int keys) {
  return count(filter.contains_batch(numbers(first, keys)).get(), Answer::kMaybe);
}

std::string exported(const Filter& filter) {
  std::ostringstream bytes;
  filter.export_to(bytes);
  return bytes.str();
}

template <typename Work>
void expect_refused(ErrorCode code, const std::string& cause, Work work) {
  const std::optional<Error> error = error_of(work);
  ASSERT_TRUE(error) << cause;
  EXPECT_EQ(error->code(), code) << error->what();
  EXPECT_THAT(error->what(), HasSubstr(cause));
}

class Transfer : public testing::Test {
 protected:
  Filter make(const std::string& name, const FilterSpec& spec, int first, int keys) {
    Filter filter = client.create(name, spec);
    EXPECT_FALSE(filter.add_batch(numbers(first, keys)).get().error);
    return filter;
  }
  Filter import(const std::string& name, const std::string& bytes,
                Existing existing = Existing::kKeep) {
    std::istringstream input(bytes);
    return client.import(name, input, existing);
  }
  [[nodiscard]] std::uint64_t memory_used() const {
    std::uint64_t bytes = 0;
    for (const NodeStatus& node : client.cluster_status().nodes) bytes += node.memory_used;
    return bytes;
  }

  // A checkpoint that is under way holds on to a dropped filter's bookkeeping.
  void expect_memory_back_at(std::uint64_t bytes) const {
    EXPECT_TRUE(eventually([&] { return memory_used() == bytes; }));
  }

  TestServer server{{"--nodes", "2", "--threads", "4", "--max-memory", "256MiB"}};
  Client client{{{server.address()}}};
  ScratchDir scratch;
  const fs::path folder = scratch.path() / "backup";
};

TEST_F(Transfer, AUnionHasEverySourcesKeysAndCountsThemOnce) {
  make("a", kSpec, 0, 300'000);
  make("b", kSpec, 200'000, 300'000);
  make("empty", kSpec, 0, 0);
  const Filter all = client.merge("all", {"a", "empty", "b"});
  server.restart();
  EXPECT_EQ(found(all, 0, 500'000), 500'000U);
  EXPECT_LT(found(all, 500'000, 100'000), 10U);
  EXPECT_NEAR(static_cast<double>(all.count()), 500'000, 2000);
  EXPECT_TRUE(all.add("another"));
  EXPECT_FALSE(client.filter("a").contains("another"));

  const Overlap overlap = client.overlap("a", "b");
  EXPECT_NEAR(overlap.first, 300'000, 2000);
  EXPECT_NEAR(overlap.shared, 100'000, 2000);
  EXPECT_NEAR(client.overlap("a", "empty").shared, 0, 1);
}

TEST_F(Transfer, AUnionThatIsRefusedLeavesNothingBehind) {
  make("a", kSmall, 0, 8000);
  make("b", kSmall, 8000, 8000);
  make("larger", kSpec, 0, 1);
  make("grown", kSmall, 0, 30'000);
  client.create("seeded", kSmall, {.seed = 1});
  const std::uint64_t before = memory_used();
  expect_refused(ErrorCode::kFull, "error rate", [&] { client.merge("c", {"a", "b"}); });
  expect_refused(ErrorCode::kFull, "error rate", [&] {
    client.merge("grown", {"a", "b"}, Existing::kReplace);
  });
  expect_refused(ErrorCode::kInvalid, "one of its sources",
                 [&] { client.merge("a", {"a"}, Existing::kReplace); });
  expect_refused(ErrorCode::kInvalid, "capacity", [&] { client.merge("c", {"a", "larger"}); });
  expect_refused(ErrorCode::kInvalid, "seed", [&] { client.merge("c", {"a", "seeded"}); });
  expect_refused(ErrorCode::kInvalid, "from 1 to 64", [&] { client.merge("c", {}); });
  expect_refused(ErrorCode::kNotFound, "missing", [&] { client.merge("c", {"a", "missing"}); });
  expect_refused(ErrorCode::kExists, "exists", [&] { client.copy("a", "b"); });
  expect_refused(ErrorCode::kInvalid, "grown", [&] { std::ignore = client.overlap("a", "grown"); });
  expect_memory_back_at(before);
  EXPECT_EQ(client.list().size(), 5U);
  EXPECT_EQ(found(client.filter("a"), 0, 8000), 8000U);
}

TEST_F(Transfer, ACopyIsExactWhetherGrownOrWindowedAndKeepsItsExpiry) {
  for (const FilterSpec& spec : {kSmall, kWindowed}) {
    const Filter source = make(std::to_string(spec.capacity), spec, 0, 50'000);
    source.expire(1h);
    const Filter copy = client.copy(std::to_string(spec.capacity), "copy", Existing::kReplace);
    EXPECT_EQ(found(copy, 0, 50'000), 50'000U);
    EXPECT_EQ(found(copy, 50'000, 100'000), found(source, 50'000, 100'000));
    EXPECT_EQ(copy.count(), source.count());
    EXPECT_GT(copy.counters().layers, 1U);
    EXPECT_GT(copy.counters().expires_in_millis, 3'000'000U);
  }
}

// The keys are in an older generation, which a lookup reaches while another thread may be freeing
// it.
TEST_F(Transfer, ReadersOfAWindowThatIsBeingReplacedAlwaysFindKeysThatBothHave) {
  const auto began = std::chrono::steady_clock::now();
  const Filter source =
      make("source", {.capacity = 400'000, .error_rate = 0.01, .window_millis = 10'000}, 0, 60'000);
  std::this_thread::sleep_for(2100ms);
  source.add("later");
  client.copy("source", "live");
  const auto in_time = [&](auto limit) { return std::chrono::steady_clock::now() < began + limit; };
  std::vector<std::jthread> readers(3);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] {
      const KeyList keys(numbers(0, 60'000));
      for (const Filter live = Client({{server.address()}}).filter("live"); in_time(6s);) {
        ASSERT_TRUE(count(live.contains_batch(keys).get(), Answer::kMaybe) == keys.size() ||
                    !in_time(10s));
      }
    });
  }
  while (in_time(6s)) client.copy("source", "live", Existing::kReplace);
}

TEST_F(Transfer, UnionsPastTheLimitAreRefusedUntilOthersEnd) {
  make("a", kSpec, 0, 1000);
  std::deque<Socket> callers;
  for (int i = 0; i < 16; ++i) callers.emplace_back(server.resp_port());
  for (int i = 0; Socket & caller : callers) {
    std::vector<std::string> command{"BF.MERGE", std::to_string(i++), "64"};
    command.resize(3 + 64, "a");
    caller.send(resp_command(command));
  }
  std::set<std::string> replies;
  for (Socket& caller : callers) replies.insert(caller.read_resp());
  EXPECT_THAT(replies, testing::ElementsAre("+OK\r\n", HasSubstr("too many unions")));
  EXPECT_EQ(found(client.copy("a", "b"), 0, 1000), 1000U);
}

TEST_F(Transfer, RedisClientsHaveWindowsAndUnions) {
  Socket redis(server.resp_port());
  EXPECT_EQ(redis.ask({"BF.RESERVE", "w", "0.01", "1000", "WINDOW", "60"}), "+OK\r\n");
  EXPECT_EQ(client.filter("w").counters().spec.window_millis, 60'000U);
  EXPECT_EQ(redis.ask({"BF.RESERVE", "x", "0.01", "1000", "WINDOW"}), "-ERR bad window\r\n");
  EXPECT_THAT(redis.ask({"BF.SCANDUMP", "w", "0"}), HasSubstr("bloomgrid export"));
  std::ignore = redis.ask({"BF.MADD", "a", "ant", "bee"});
  std::ignore = redis.ask({"BF.MADD", "b", "bee", "cat"});
  EXPECT_EQ(redis.ask({"BF.OVERLAP", "a", "b"}), ":1\r\n");
  EXPECT_EQ(redis.ask({"BF.MERGE", "c", "3", "a", "b"}).front(), '-');
  EXPECT_EQ(redis.ask({"BF.MERGE", "c", "2", "a", "b"}), "+OK\r\n");
  EXPECT_EQ(redis.ask({"COPY", "c", "a"}), ":0\r\n");
  EXPECT_EQ(redis.ask({"COPY", "missing", "d"}), ":0\r\n");
  EXPECT_EQ(redis.ask({"COPY", "c", "a", "REPLACE"}), ":1\r\n");
  EXPECT_EQ(redis.ask({"BF.MEXISTS", "a", "ant", "cat"}), "*2\r\n:1\r\n:1\r\n");
}

TEST_F(Transfer, AFilterGoesToTheEdgeAndComesBack) {
  std::istringstream shipped(exported(make("f", kSpec, 0, 1000)));
  EXPECT_LT(shipped.str().size(), 100'000U);
  auto edge = BloomFilter<int>::load(shipped);
  EXPECT_EQ(edge.add_all(numbers(0, 2000)), 1000U);
  std::ostringstream saved;
  edge.save(saved);
  expect_refused(ErrorCode::kExists, "exists", [&] { import("f", saved.str()); });
  const Filter back = import("f", saved.str(), Existing::kReplace);
  EXPECT_EQ(found(back, 0, 3000), 2000U);
  EXPECT_EQ(back.count(), 2000U);
  EXPECT_FALSE(back.counters().expires_in_millis);
}

TEST_F(Transfer, ADamagedExportIsRefusedAndLeavesNothingBehind) {
  const Filter filter = make("f", kSpec, 0, 1000);
  const std::string whole = exported(filter);
  const std::uint64_t before = memory_used();
  const std::size_t last_chunk = whole.rfind("BLOOMGRD");
  const std::size_t one_before = whole.rfind("BLOOMGRD", last_chunk - 1);
  std::string flipped = whole;
  flipped[whole.size() - 20] ^= 1;
  for (const std::string& bytes :
       {std::string(), std::string("13800138000\n13900139000\n"), whole.substr(0, whole.size() - 1),
        whole.substr(0, last_chunk), whole.substr(0, one_before) + whole.substr(last_chunk),
        flipped, whole + whole}) {
    expect_refused(ErrorCode::kDamaged, "saved", [&] { import("f", bytes, Existing::kReplace); });
    expect_memory_back_at(before);
  }
  EXPECT_TRUE(exported(filter) == whole);
}

TEST_F(Transfer, AnExportFailsIfItsFilterIsClearedMeanwhile) {
  const Filter filter = make("f", kSpec, 0, 1000);
  std::ostringstream bytes;
  expect_refused(ErrorCode::kUnavailable, "cleared or replaced",
                 [&] { filter.export_to(bytes, [&](double) { filter.clear(); }); });
}

TEST_F(Transfer, ABackupRestoresIntoAnotherNumberOfNodesAndOverwritesOnlyIfTold) {
  const std::string odd("../\0\xff", 5);
  make("plain", kSpec, 0, 1000).expire(1h);
  make("windowed", kWindowed, 0, 1000);
  make(odd, kSmall, 0, 30'000);
  EXPECT_EQ(client.backup(folder).filters, 3U);
  expect_refused(ErrorCode::kInvalid, "not empty", [&] { client.backup(folder); });

  const TestServer other_server({"--nodes", "3"});
  const Client other({{other_server.address()}});
  other.create("windowed", kSmall).add("kept");
  expect_refused(ErrorCode::kExists, "windowed", [&] { other.restore(folder); });
  EXPECT_EQ(other.list().size(), 1U);
  EXPECT_EQ(other.restore(folder, TakenNames::kSkip).skipped, 1U);
  EXPECT_TRUE(other.filter("windowed").contains("kept"));
  EXPECT_EQ(other.restore(folder, TakenNames::kReplace).filters, 3U);
  for (const std::string& name : {odd, std::string("plain"), std::string("windowed")})
    EXPECT_EQ(found(other.filter(name), 0, 1000), 1000U);
  EXPECT_EQ(other.filter("windowed").counters().spec.window_millis, kWindowed.window_millis);
  EXPECT_GT(other.filter("plain").counters().expires_in_millis, 3'000'000U);
}

TEST_F(Transfer, ARestoreSkipsAFilterThatExpiresWhileItRuns) {
  make("a", kSmall, 0, 10);
  make("c", kSmall, 0, 10);
  make("b", kSmall, 0, 10).expire(2s);
  const auto expiry = std::chrono::steady_clock::now() + 2100ms;
  client.backup(folder);
  const auto dawdle = [&](double) { std::this_thread::sleep_until(expiry); };
  EXPECT_EQ(client.restore(folder, TakenNames::kReplace, dawdle).filters, 2U);
  expect_refused(ErrorCode::kNotFound, "no filter", [&] { std::ignore = client.open("b"); });
}

TEST_F(Transfer, ABackupFollowsFiltersThatAreRenamedReplacedOrDroppedMeanwhile) {
  for (int first = 0; const char* name : {"a", "b", "c", "d"})
    make(name, kSpec, first++ * 1000, 1000);
  bool changed = false;
  const auto change = [&](double) {
    if (std::exchange(changed, true)) return;
    expect_refused(ErrorCode::kInvalid, "another backup", [&] { client.backup(folder); });
    client.filter("a").rename("renamed");
    client.filter("b").drop();
    client.filter("d").rename("c", Existing::kReplace);
  };
  EXPECT_EQ(client.backup(folder, change).filters, 3U);
  client.restore(folder, TakenNames::kReplace);
  EXPECT_EQ(found(client.filter("a"), 0, 1000), 1000U);
  EXPECT_EQ(found(client.filter("c"), 3000, 1000), 1000U);
  EXPECT_EQ(found(client.filter("d"), 3000, 1000), 1000U);
}

TEST_F(Transfer, ABackupThatIsUnfinishedOrDamagedRestoresNothing) {
  make("a", kSmall, 0, 10);
  make("b", kSmall, 0, 10);
  EXPECT_THROW(client.backup(folder, [](double) { throw std::logic_error("stop"); }),
               std::logic_error);
  expect_refused(ErrorCode::kDamaged, "never finished", [&] { client.restore(folder); });
  client.backup(folder);
  client.filter("a").drop();
  client.filter("b").drop();
  fs::resize_file(folder / "2-b.bloom", 200);
  expect_refused(ErrorCode::kDamaged, "2-b.bloom", [&] { client.restore(folder); });
  fs::copy_file(folder / "1-a.bloom", folder / "2-b.bloom", fs::copy_options::overwrite_existing);
  expect_refused(ErrorCode::kDamaged, "another filter", [&] { client.restore(folder); });
  fs::remove(folder / "2-b.bloom");
  expect_refused(ErrorCode::kStorage, "No such file", [&] { client.restore(folder); });
  EXPECT_TRUE(client.list().empty());
}

// tests/fixtures/README.md says what they hold.
TEST_F(Transfer, WhatFormatOneStoredOpensWhole) {
  const fs::path fixtures = fs::path(FIXTURES) / "format-1";
  const auto expect_whole = [&] {
    EXPECT_EQ(client.list().size(), 4U);
    for (const char* name : {"grown", "renamed", "copied", "windowed"}) {
      EXPECT_EQ(found(client.filter(name), 1, 300), 300U) << name;
      EXPECT_LT(found(client.filter(name), 1000, 1000), 20U) << name;
    }
  };
  client.restore(fixtures / "backup");
  expect_whole();
  std::ifstream file(fixtures / "backup/2-grown.bloom");
  EXPECT_EQ(BloomFilter<int>::load(file).add_all(numbers(1, 300)), 0U);

  server.kill();
  fs::remove_all(server.data());
  ASSERT_EQ(
      run({"tar", "-xzf", fixtures / "data.tar.gz", "-C", server.data().parent_path()}).status, 0);
  server.restart();
  expect_whole();
}

}  // namespace
}  // namespace bloomgrid::test
