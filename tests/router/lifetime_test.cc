// Renaming, expiry and dumps, as a Redis client sees them.

#include <bloomgrid/bloom_filter.h>
#include <bloomgrid/client.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <sstream>
#include <thread>

#include "tests/support/eventually.h"
#include "tests/support/socket.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

const std::string kOk = "+OK\r\n";
const std::string kOne = ":1\r\n";
const std::string kZero = ":0\r\n";

class Lifetime : public testing::Test {
 protected:
  void restart() {
    server.restart();
    redis.emplace(server.resp_port());
  }
  std::string ask(const std::vector<std::string>& command) { return redis->ask(command); }
  std::int64_t number(const std::vector<std::string>& command) {
    return std::stoll(ask(command).substr(1));
  }
  [[nodiscard]] Client client() const { return Client({{server.address()}}); }
  [[nodiscard]] std::uint64_t memory_used() const {
    std::uint64_t bytes = 0;
    for (const NodeStatus& node : client().cluster_status().nodes) bytes += node.memory_used;
    return bytes;
  }

  TestServer server{{"--nodes", "2", "--threads", "2", "--max-memory", "256MiB"}};
  std::optional<Socket> redis{server.resp_port()};
};

TEST_F(Lifetime, ARenamedFilterKeepsItsKeysAndExpiryThroughAKill) {
  EXPECT_EQ(ask({"RENAME", "a", "b"}), "-ERR no such key\r\n");
  ask({"BF.ADD", "a", "ant"});
  ask({"BF.ADD", "b", "bee"});
  ask({"EXPIRE", "a", "1000"});
  EXPECT_EQ(ask({"RENAMENX", "a", "b"}), kZero);
  EXPECT_EQ(ask({"RENAMENX", "a", "a"}), kZero);
  EXPECT_EQ(ask({"RENAME", "a", "a"}), kOk);
  EXPECT_EQ(ask({"RENAME", "a", "b"}), kOk);
  EXPECT_EQ(ask({"BF.MEXISTS", "b", "ant", "bee"}), "*2\r\n" + kOne + kZero);
  EXPECT_EQ(ask({"BF.ADD", "a", "ant"}), kOne);
  EXPECT_EQ(ask({"RENAMENX", "b", ""}), kOne);
  restart();
  EXPECT_EQ(ask({"KEYS", "*"}), "*2\r\n$0\r\n\r\n$1\r\na\r\n");
  EXPECT_EQ(ask({"BF.EXISTS", "", "ant"}), kOne);
  EXPECT_GT(number({"TTL", ""}), 500);
  EXPECT_EQ(ask({"FLUSHALL"}), kOk);
  EXPECT_EQ(memory_used(), 0U);
}

TEST_F(Lifetime, ReadersOfASwappedFilterAlwaysFindAKeyThatBothHave) {
  ask({"BF.ADD", "live", "ant"});
  std::atomic<bool> swapping = true;
  std::atomic<int> lookups = 0;
  std::vector<std::jthread> readers(2);
  for (std::jthread& reader : readers) {
    reader = std::jthread([&] {
      for (Socket own(server.resp_port()); swapping; ++lookups) {
        ASSERT_EQ(own.ask({"BF.EXISTS", "live", "ant"}), kOne);
      }
    });
  }
  for (int round = 0; round < 50; ++round) {
    ask({"BF.MADD", "next", "ant", std::to_string(round)});
    EXPECT_EQ(ask({"RENAME", "next", "live"}), kOk);
    EXPECT_EQ(ask({"BF.EXISTS", "live", std::to_string(round)}), kOne);
  }
  swapping = false;
  EXPECT_GT(lookups, 0);
}

TEST_F(Lifetime, ExpiryIsSetShownAndUndone) {
  EXPECT_EQ(number({"TTL", "f"}), -2);
  EXPECT_EQ(ask({"EXPIRE", "f", "10"}), kZero);
  ask({"BF.ADD", "f", "ant"});
  EXPECT_EQ(number({"PTTL", "f"}), -1);
  EXPECT_EQ(ask({"PERSIST", "f"}), kZero);
  EXPECT_EQ(ask({"PEXPIRE", "f", "1000000"}), kOne);
  EXPECT_NEAR(static_cast<double>(number({"TTL", "f"})), 900, 100);
  client().filter("f").clear();
  EXPECT_GT(client().filter("f").counters().expires_in_millis, 800'000U);
  EXPECT_EQ(ask({"PERSIST", "f"}), kOne);
  EXPECT_TRUE(ask({"EXPIRE", "f", "9223372036854775807"}).starts_with("-ERR invalid expire time"));
  EXPECT_TRUE(ask({"EXPIRE", "f", "1", "NZ"}).starts_with("-ERR unknown option"));
  EXPECT_EQ(number({"TTL", "f"}), -1);
  EXPECT_EQ(ask({"EXPIRE", "f", "-1"}), kOne);
  EXPECT_EQ(ask({"EXISTS", "f"}), kZero);
}

TEST_F(Lifetime, ExpiryIsSetOnlyIfItsConditionHolds) {
  ask({"BF.ADD", "f", "ant"});
  EXPECT_EQ(ask({"EXPIRE", "f", "1000", "XX"}), kZero);
  EXPECT_EQ(ask({"EXPIRE", "f", "1000", "GT"}), kZero);
  EXPECT_EQ(ask({"EXPIRE", "f", "1000", "XX", "LT"}), kZero);
  EXPECT_EQ(ask({"EXPIRE", "f", "2000", "LT"}), kOne);
  EXPECT_EQ(ask({"EXPIRE", "f", "9000", "NX"}), kZero);
  EXPECT_EQ(ask({"EXPIRE", "f", "3000", "lt"}), kZero);
  EXPECT_EQ(ask({"EXPIRE", "f", "-1", "GT"}), kZero);
  EXPECT_EQ(ask({"PEXPIRE", "f", "3000000", "XX", "GT"}), kOne);
  EXPECT_TRUE(ask({"EXPIRE", "f", "1", "NX", "XX"}).starts_with("-ERR NX and XX, GT or LT"));
  EXPECT_TRUE(ask({"EXPIRE", "f", "1", "GT", "LT"}).starts_with("-ERR GT and LT"));
  EXPECT_NEAR(static_cast<double>(number({"TTL", "f"})), 2900, 100);
  EXPECT_EQ(ask({"EXPIRE", "f", "0", "LT"}), kOne);
  EXPECT_EQ(ask({"EXISTS", "f"}), kZero);
}

TEST_F(Lifetime, OneOfManyRacingConditionalExpiriesWins) {
  ask({"BF.ADD", "f", "ant"});
  std::deque<Socket> racers;
  for (int i = 0; i < 16; ++i) racers.emplace_back(server.resp_port());
  for (const Socket& racer : racers) racer.send(resp_command({"EXPIRE", "f", "1000", "NX"}));
  int winners = 0;
  for (Socket& racer : racers) winners += racer.read_resp() == kOne ? 1 : 0;
  EXPECT_EQ(winners, 1);
}

TEST_F(Lifetime, AnExpiryOutlivesAKillAndFreesTheMemoryUnasked) {
  ask({"BF.RESERVE", "f", "0.01", "10000000"});
  EXPECT_GT(memory_used(), 10'000'000U);
  EXPECT_EQ(ask({"PEXPIRE", "f", "1500"}), kOne);
  restart();
  EXPECT_TRUE(eventually([&] { return memory_used() == 0; }));
  EXPECT_EQ(ask({"EXISTS", "f"}), kZero);
}

class Dump : public Lifetime {
 protected:
  struct Chunk {
    std::string iterator;
    std::string bytes;
  };

  // Several partitions, each of several extents.
  Dump() {
    for (int key = 0; key < 5000; ++key) keys.push_back(std::to_string(key));
    EXPECT_FALSE(client()
                     .create("f", {.capacity = 3'000'000, .error_rate = 0.01})
                     .add_batch(keys)
                     .get()
                     .error);
  }

  std::vector<Chunk> dump(const std::string& name) {
    std::vector<Chunk> chunks;
    for (std::string iterator = "0";;) {
      const std::string reply = ask({"BF.SCANDUMP", name, iterator});
      iterator = reply.substr(5, reply.find('\r', 5) - 5);
      if (iterator == "0") return chunks;
      const std::size_t start = reply.find('\n', reply.find('$')) + 1;
      chunks.push_back({iterator, reply.substr(start, reply.size() - 2 - start)});
    }
  }
  std::string load(const Chunk& chunk) {
    return ask({"BF.LOADCHUNK", "copy", chunk.iterator, chunk.bytes});
  }
  void expect_copied(const std::string& name) {
    EXPECT_EQ(client().filter("copy").contains_batch(keys).get().keys,
              std::vector(keys.size(), Answer::kMaybe));
    EXPECT_EQ(ask({"BF.INFO", "copy"}), ask({"BF.INFO", name}));
  }

  std::vector<std::string> keys;
};

TEST_F(Dump, AnswersOnlyOnceEveryChunkIsLoadedThoughTheServerIsKilled) {
  const std::vector<Chunk> chunks = dump("f");
  ASSERT_GT(chunks.size(), 6U);
  for (std::size_t i = 0; i + 1 < chunks.size(); ++i) {
    ASSERT_EQ(load(chunks[i]), kOk);
    ASSERT_EQ(load(chunks[i]), kOk);
    EXPECT_EQ(ask({"BF.EXISTS", "copy", "1"}),
              "-ERR the filter \"copy\" is still being loaded\r\n");
    EXPECT_TRUE(ask({"BF.ADD", "copy", "1"}).starts_with("-ERR"));
    if (i == 3) restart();
  }
  EXPECT_EQ(load(chunks.back()), kOk);
  expect_copied("f");
  restart();
  expect_copied("f");
}

TEST_F(Dump, OfAGrownFilterHasEveryLayer) {
  EXPECT_FALSE(
      client().create("grown", {.capacity = 10, .error_rate = 0.01}).add_batch(keys).get().error);
  for (const Chunk& chunk : dump("grown")) ASSERT_EQ(load(chunk), kOk);
  expect_copied("grown");
}

TEST_F(Dump, IsAFileThatTheEmbeddedFilterOpens) {
  std::stringstream file;
  for (const Chunk& chunk : dump("f")) file << chunk.bytes;
  const auto filter = BloomFilter<std::string>::load(file);
  EXPECT_TRUE(
      std::ranges::all_of(keys, [&](const auto& key) { return filter.might_contain(key); }));
  EXPECT_FALSE(filter.might_contain("never added"));
}

TEST_F(Dump, ChunksThatAreForeignDamagedOrOutOfOrderAreRefused) {
  const std::vector<Chunk> chunks = dump("f");
  const auto refused = [&](const Chunk& chunk, const std::string& cause) {
    const std::string reply = load(chunk);
    EXPECT_TRUE(reply.starts_with("-ERR") && reply.find(cause) != std::string::npos) << reply;
  };
  refused({"1", std::string(73, '\2')}, "only Bloomgrid's own dumps");
  refused(chunks[1], "not found");
  EXPECT_EQ(ask({"BF.LOADCHUNK", "f", "1", chunks[0].bytes}), "-ERR item exists\r\n");
  ASSERT_EQ(load(chunks[0]), kOk);
  refused(chunks.back(), "earlier chunk");
  refused({chunks[1].iterator, chunks[1].bytes.substr(0, 100)}, "cut short");
  Chunk flipped = chunks[1];
  flipped.bytes[100] ^= 1;
  refused(flipped, "checksum");
  ask({"BF.ADD", "other", "ant"});
  refused(dump("other")[1], "another filter");
  EXPECT_TRUE(ask({"BF.SCANDUMP", "f", "1000"}).starts_with("-ERR"));
  EXPECT_TRUE(ask({"BF.EXISTS", "copy", "1"}).starts_with("-ERR"));
  EXPECT_EQ(ask({"DEL", "copy"}), kOne);
}

}  // namespace
}  // namespace bloomgrid::test
