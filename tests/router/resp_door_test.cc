#include <fmt/core.h>
#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/socket.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

class RespDoor : public testing::Test {
 protected:
  TestServer server{{"--nodes", "2", "--threads", "2", "--max-memory", "256MiB"}};
  Socket redis{server.resp_port()};
};

TEST_F(RespDoor, AddsAndLooksUpKeys) {
  EXPECT_EQ(redis.ask({"BF.RESERVE", "f", "0.0001", "1000"}), "+OK\r\n");
  EXPECT_EQ(redis.ask({"BF.ADD", "f", "ant"}), ":1\r\n");
  EXPECT_EQ(redis.ask({"bf.add", "f", "ant"}), ":0\r\n");
  EXPECT_EQ(redis.ask({"BF.MADD", "f", "bee", "ant", "bee", ""}), "*4\r\n:1\r\n:0\r\n:0\r\n:1\r\n");
  EXPECT_EQ(redis.ask({"BF.EXISTS", "f", "bee"}), ":1\r\n");
  EXPECT_EQ(redis.ask({"BF.MEXISTS", "f", "cat", "", "Ant"}), "*3\r\n:0\r\n:1\r\n:0\r\n");
  EXPECT_EQ(redis.ask({"BF.CARD", "f"}), ":3\r\n");
}

TEST_F(RespDoor, AMissingFilterHoldsNothingUntilAnAddMakesIt) {
  EXPECT_EQ(redis.ask({"BF.MEXISTS", "f", "a", "b"}), "*2\r\n:0\r\n:0\r\n");
  EXPECT_EQ(redis.ask({"BF.CARD", "f"}), ":0\r\n");
  EXPECT_EQ(redis.ask({"BF.INFO", "f"}), "-ERR not found\r\n");
  EXPECT_EQ(redis.ask({"EXISTS", "f"}), ":0\r\n");
  EXPECT_EQ(redis.ask({"BF.ADD", "f", "a"}), ":1\r\n");
  EXPECT_EQ(redis.ask({"BF.INFO", "f", "capacity"}), "*1\r\n:100\r\n");
  EXPECT_EQ(redis.ask({"EXISTS", "f", "g", "f"}), ":2\r\n");
}

TEST_F(RespDoor, AFilterThatWasMissingIsFoundOnceAnyoneMakesIt) {
  EXPECT_EQ(redis.ask({"BF.EXISTS", "f", "a"}), ":0\r\n");
  EXPECT_EQ(Socket(server.resp_port()).ask({"BF.ADD", "f", "a"}), ":1\r\n");
  EXPECT_EQ(redis.ask({"BF.EXISTS", "f", "a"}), ":1\r\n");
  redis.send(
      "BF.EXISTS g a\r\nBF.ADD g a\r\nBF.EXISTS g a\r\nBF.EXISTS h a\r\nBF.INSERT h ITEMS "
      "a\r\nBF.EXISTS h a\r\nQUIT\r\n");
  EXPECT_EQ(redis.read(), ":0\r\n:1\r\n:1\r\n:0\r\n*1\r\n:1\r\n:1\r\n+OK\r\n");
}

TEST_F(RespDoor, PipelinedCreatesAreAnsweredInOrderAndSeenByWhatFollows) {
  std::string commands;
  std::string replies;
  for (int filter = 0; filter < 200; ++filter) {
    const std::string name = std::to_string(filter);
    commands += resp_command({"BF.RESERVE", name, "0.01", "7"});
    replies += "+OK\r\n";
    if (filter % 70 != 9) continue;
    commands += fmt::format(
        "BF.RESERVE {0} 0.01 8\r\nBF.RESERVE x 2 1\r\nBF.RESERVE y{0} 0.01 9\r\n"
        "BF.ADD y{0} k\r\nBF.INFO y{0} CAPACITY\r\n",
        name);
    replies +=
        "-ERR item exists\r\n-ERR error rate must be in the range (0.000000, "
        "1.000000)\r\n+OK\r\n:1\r\n*1\r\n:9\r\n";
  }
  redis.send(commands + "DBSIZE\r\nQUIT\r\n");
  EXPECT_EQ(redis.read(), replies + ":203\r\n+OK\r\n");
}

TEST_F(RespDoor, LikeCommandsInARowEachGetTheirOwnReply) {
  EXPECT_EQ(redis.ask({"BF.RESERVE", "f", "1e-6", "2", "NONSCALING"}), "+OK\r\n");
  std::string commands;
  for (const char* key : {"a", "", "c", "a"}) commands += resp_command({"BF.ADD", "f", key});
  for (const char* name : {"f", "f", "g", "g"}) commands += resp_command({"BF.EXISTS", name, "a"});
  redis.send(commands + "*3\r\n$9\r\nBF.EXISTS\r\n$1\r\ng\r\n$1\r\ntoo long\r\n");
  const std::string replies = redis.read();
  EXPECT_TRUE(
      replies.starts_with(":1\r\n:1\r\n-ERR non scaling filter is "
                          "full\r\n:0\r\n:1\r\n:1\r\n:0\r\n:0\r\n-ERR Protocol error"))
      << replies;
}

TEST_F(RespDoor, AnotherConnectionsDeleteIsSeenAtOnce) {
  Socket other(server.resp_port());
  for (int round = 0; round < 20; ++round) {
    ASSERT_EQ(redis.ask({"BF.ADD", "f", "a"}), ":1\r\n");
    ASSERT_EQ(other.ask({"BF.EXISTS", "f", "a"}), ":1\r\n");
    ASSERT_EQ(other.ask({"DEL", "f", "g", "f"}), ":1\r\n");
    ASSERT_EQ(redis.ask({"BF.EXISTS", "f", "a"}), ":0\r\n");
  }
}

TEST_F(RespDoor, AFixedFilterEndsABatchAtItsFirstRefusal) {
  EXPECT_EQ(redis.ask({"BF.RESERVE", "f", "1e-6", "2", "NONSCALING"}), "+OK\r\n");
  EXPECT_EQ(redis.ask({"BF.MADD", "f", "a", "b", "c", "a"}),
            "*3\r\n:1\r\n:1\r\n-ERR non scaling filter is full\r\n");
  EXPECT_EQ(redis.ask({"BF.ADD", "f", "d"}), "-ERR non scaling filter is full\r\n");
  EXPECT_EQ(redis.ask({"BF.ADD", "f", "a"}), ":0\r\n");
  EXPECT_EQ(redis.ask({"BF.INFO", "f", "EXPANSION"}), "*1\r\n$-1\r\n");
}

TEST_F(RespDoor, InfoShowsGrowth) {
  EXPECT_EQ(redis.ask({"BF.RESERVE", "f", "1e-6", "2", "EXPANSION", "4"}), "+OK\r\n");
  EXPECT_EQ(redis.ask({"BF.MADD", "f", "a", "b", "c"}), "*3\r\n:1\r\n:1\r\n:1\r\n");
  const std::string info = redis.ask({"BF.INFO", "f"});
  EXPECT_TRUE(info.starts_with("*10\r\n+Capacity\r\n:")) << info;
  EXPECT_TRUE(info.ends_with(
      "+Number of filters\r\n:2\r\n+Number of items inserted\r\n:3\r\n+Expansion rate\r\n:4\r\n"))
      << info;
  EXPECT_EQ(redis.ask({"BF.INFO", "f", "colour"}), "-Invalid information value\r\n");
}

TEST_F(RespDoor, SpeaksResp3AfterHello) {
  EXPECT_EQ(redis.ask({"HELLO", "4"}), "-NOPROTO unsupported protocol version\r\n");
  EXPECT_TRUE(redis.ask({"HELLO", "3", "SETNAME", "me"}).starts_with("%7\r\n$6\r\nserver\r\n"));
  EXPECT_EQ(redis.ask({"CLIENT", "GETNAME"}), "$2\r\nme\r\n");
  EXPECT_EQ(redis.ask({"BF.INSERT", "f", "NONSCALING", "ITEMS", "a", "a"}), "*2\r\n#t\r\n#f\r\n");
  EXPECT_EQ(redis.ask({"BF.EXISTS", "f", "a"}), "#t\r\n");
  EXPECT_EQ(redis.ask({"BF.INFO", "f", "EXPANSION"}), "%1\r\n+Expansion rate\r\n_\r\n");
  EXPECT_TRUE(redis.ask({"HELLO", "2"}).starts_with("*14\r\n"));
  EXPECT_EQ(redis.ask({"BF.EXISTS", "f", "a"}), ":1\r\n");
}

TEST_F(RespDoor, InsertMakesTheFilterThatItDescribesUnlessToldNotTo) {
  EXPECT_EQ(redis.ask({"BF.INSERT", "f", "NOCREATE", "ITEMS", "a"}), "-ERR not found\r\n");
  for (int round = 0; round < 10; ++round) {
    ASSERT_EQ(
        redis.ask({"BF.INSERT", "f", "CAPACITY", "500", "ERROR", "1e-6", "ITEMS", "a", "ITEMS"}),
        "*2\r\n:1\r\n:1\r\n");
    ASSERT_EQ(redis.ask({"BF.INFO", "f", "CAPACITY"}), "*1\r\n:500\r\n");
    ASSERT_EQ(Socket(server.resp_port()).ask({"UNLINK", "f"}), ":1\r\n");
  }
}

TEST_F(RespDoor, ManagesFiltersAsKeys) {
  for (const std::string name : {"ab", "ac", "b"})
    ASSERT_EQ(redis.ask({"BF.ADD", name, "x"}), ":1\r\n");
  EXPECT_EQ(redis.ask({"DBSIZE"}), ":3\r\n");
  EXPECT_EQ(redis.ask({"KEYS", "a[^b]*"}), "*1\r\n$2\r\nac\r\n");
  EXPECT_EQ(redis.ask({"KEYS", "a[!b]"}), "*1\r\n$2\r\nab\r\n");
  EXPECT_EQ(redis.ask({"SCAN", "0", "MATCH", "?", "COUNT", "1"}),
            "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nb\r\n");
  EXPECT_EQ(redis.ask({"TYPE", "b"}), "+MBbloom--\r\n");
  EXPECT_EQ("*1\r\n" + redis.ask({"MEMORY", "USAGE", "b"}), redis.ask({"BF.INFO", "b", "SIZE"}));
  EXPECT_EQ(redis.ask({"COPY", "ab", "b", "DB", "0", "REPLACE"}),
            ":1\r\n");  // as go-redis sends it
  EXPECT_EQ(redis.ask({"FLUSHALL"}), "+OK\r\n");
  EXPECT_EQ(redis.ask({"TYPE", "b"}), "+none\r\n");
  EXPECT_EQ(redis.ask({"DBSIZE"}), ":0\r\n");
}

TEST_F(RespDoor, ATransactionRunsInOrderOrNotAtAll) {
  redis.send(
      "MULTI\r\nBF.ADD f a\r\nBF.MEXISTS f a b\r\nBF.RESERVE f 0.1 9\r\nBF.CARD "
      "f\r\nEXEC\r\nBF.ADD f a\r\n"
      "MULTI\r\nDEL f\r\nDISCARD\r\nMULTI\r\nDEL f\r\nBF.ADD f\r\nEXEC\r\nEXEC\r\nEXISTS "
      "f\r\nQUIT\r\n");
  EXPECT_EQ(redis.read(),
            "+OK\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n+QUEUED\r\n"
            "*4\r\n:1\r\n*2\r\n:1\r\n:0\r\n-ERR item exists\r\n:1\r\n:0\r\n"
            "+OK\r\n+QUEUED\r\n+OK\r\n"
            "+OK\r\n+QUEUED\r\n-ERR wrong number of arguments for 'bf.add' command\r\n"
            "-EXECABORT Transaction discarded because of previous errors.\r\n"
            "-ERR EXEC without MULTI\r\n:1\r\n+OK\r\n");
}

TEST_F(RespDoor, ServesRedisOwnTools) {
  const std::string port = std::to_string(server.resp_port());
  const Outcome piped =
      run({"redis-cli", "-p", port, "--pipe"}, resp_command({"BF.MADD", "f", "a", "b"}));
  EXPECT_TRUE(piped.out.ends_with("errors: 0, replies: 1\n")) << piped.out;
  EXPECT_EQ(run({"redis-cli", "-3", "-p", port, "BF.EXISTS", "f", "b"}).out, "(true)\n");
  const Outcome timed =
      run({"redis-benchmark", "-p", port, "-n", "200", "-c", "5", "-q", "BF.ADD", "g", "a"});
  EXPECT_EQ(timed.err, "");
  EXPECT_EQ(redis.ask({"BF.CARD", "g"}), ":1\r\n");
}

TEST_F(RespDoor, RefusesBadCommandsAndMakesNothing) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"BF.RESERVE", "f", "0.1"}, "ERR wrong number of arguments for 'bf.reserve' command"},
      {{"BF.RESERVE", "f", "nan", "10"}, "ERR bad error rate"},
      {{"BF.RESERVE", "f", "1", "10"}, "ERR error rate must be in the range"},
      {{"BF.RESERVE", "f", "0.1", "1e3"}, "ERR bad capacity"},
      {{"BF.RESERVE", "f", "0.1", "0"}, "ERR capacity must be in the range"},
      {{"BF.RESERVE", "f", "0.1", "10", "EXPANSION"}, "ERR no expansion"},
      {{"BF.RESERVE", "f", "0.1", "10", "EXPANSION", "-1"}, "ERR expansion must be in the range"},
      {{"BF.RESERVE", "f", "0.1", "10", "NONSCALING", "EXPANSION", "2"}, "Nonscaling filters"},
      {{"BF.RESERVE", "f", "0.1", "10", "NOSCALING"}, "ERR unknown option \"NOSCALING\""},
      {{"BF.RESERVE", "f", "0.002", "1400000000"}, "ERR the filter needs"},
      {{"BF.INSERT", "f", "CAPACITY", "0", "ITEMS", "a"}, "Bad capacity"},
      {{"BF.INSERT", "f", "CAPACITY", "9", "ITEMS"}, "ERR wrong number of arguments"},
      {{"AUTH", "secret"}, "ERR AUTH was given, but this server has no password"},
      {{"SELECT", "1"}, "ERR DB index is out of range"},
      {{"COPY", "e", "f", "DB", "1"}, "ERR DB index is out of range"},
      {{"COPY", "e", "f", "DB"}, "ERR unknown option"},
      {{"SCAN", "0", "COUNT", "0"}, "ERR syntax error"},
      {{"SCAN", "0", "COUNT", "x"}, "ERR value is not an integer"},
      {{"MEMORY", "USAGE", "f", "SAMPLE", "5"}, "ERR syntax error"},
      {{"CONFIG", "GET"}, "ERR wrong number of arguments for 'config|get' command"},
      {{"WATCH", "f"}, "ERR WATCH is not supported"},
      {{"BF.ADD", "f", "a", "b"}, "ERR wrong number of arguments for 'bf.add' command"},
      {{"BF.ADD", std::string(1025, 'n'), "a"}, "ERR a filter's name may have at most 1024 bytes"},
      {{"Zo\xebxyz\xc3\xa9\xc3"}, R"(ERR unknown command "Zo\xebxyzé\xc3")"},
      {{"GE\r\nT", "f"}, R"(ERR unknown command "GE\r\nT")"},
  };
  for (const auto& [command, refusal] : cases) {
    const std::string reply = redis.ask(command);
    EXPECT_TRUE(reply.starts_with("-" + refusal)) << reply;
  }
  EXPECT_EQ(redis.ask({"EXISTS", "f"}), ":0\r\n");
  EXPECT_EQ(redis.ask({"BF.RESERVE", "f", "0.1", "10"}), "+OK\r\n");
  EXPECT_EQ(redis.ask({"BF.RESERVE", "f", "0.1", "10"}), "-ERR item exists\r\n");
}

TEST_F(RespDoor, EachPipelinedCommandSeesTheEarlierOnes) {
  std::string commands;
  std::string replies;
  const auto expect = [&](const std::vector<std::string>& command, const std::string& reply) {
    commands += resp_command(command);
    replies += reply + "\r\n";
  };
  for (const std::string name : {"f", "g"}) expect({"BF.RESERVE", name, "1e-9", "2000000"}, "+OK");
  for (int i = 0; i < 300; ++i) {
    const std::string key = std::to_string(i);
    expect({"BF.EXISTS", "f", key}, ":0");
    expect({"BF.ADD", "f", key}, ":1");
    expect({"BF.ADD", "g", key}, ":1");
    expect({"BF.MADD", "f", key, key + "x"}, "*2\r\n:0\r\n:1");
    expect({"BF.MEXISTS", "g", key, key + "x"}, "*2\r\n:1\r\n:0");
    if (i % 50 == 0) expect({"BF.ADD", "f"}, "-ERR wrong number of arguments for 'bf.add' command");
    if (i % 70 == 0) expect({"BF.CARD", "g"}, ":" + std::to_string(i + 1));
  }
  expect({"DEL", "f"}, ":1");
  expect({"BF.EXISTS", "f", "1"}, ":0");
  expect({"BF.ADD", "f", "1"}, ":1");
  expect({"PING"}, "+PONG");
  redis.send(commands);
  redis.finish_sending();
  EXPECT_EQ(redis.read(), replies);
}

TEST_F(RespDoor, AnswersALongPipelineThatIsWrittenBeforeAnythingIsRead) {
  constexpr int kCommands = 1'500'000;
  ASSERT_EQ(redis.ask({"BF.ADD", "f", "a"}), ":1\r\n");
  const std::string command = resp_command({"BF.EXISTS", "f", "a"});
  std::string commands;
  std::string replies;
  for (int i = 0; i < kCommands; ++i) {
    commands += command;
    replies += ":1\r\n";
  }
  redis.send(commands);
  EXPECT_TRUE(redis.read(replies.size()) == replies);
}

TEST_F(RespDoor, AnswersWhatCameBeforeAProtocolErrorThenCloses) {
  redis.send(resp_command({"BF.ADD", "f", "a"}) + "*1\r\n$x\r\n");
  EXPECT_EQ(redis.read(), ":1\r\n-ERR Protocol error: invalid length\r\n");
}

TEST_F(RespDoor, RunsNothingFromTheBodyOfAnHttpRequest) {
  ASSERT_EQ(redis.ask({"BF.ADD", "f", "a"}), ":1\r\n");
  Socket browser(server.resp_port());
  browser.send("POST / HTTP/1.1\r\nHost: localhost\r\n\r\nDEL f\r\n");
  browser.finish_sending();
  EXPECT_EQ(browser.read(), "");
  EXPECT_EQ(redis.ask({"EXISTS", "f"}), ":1\r\n");
}

class RespLogin : public testing::Test {
 protected:
  static std::string token(const std::string& role) { return "a-long-token-for-" + role; }

  [[nodiscard]] std::string flag(const std::string& role) const {
    std::ofstream(scratch.path() / role) << token(role);
    return "--" + role + "-token-file=" + (scratch.path() / role).string();
  }

  ScratchDir scratch;
  TestServer server{{flag("read"), flag("write"), flag("admin")}};
  Socket redis{server.resp_port()};
};

TEST_F(RespLogin, NothingRunsUntilATokenIsShown) {
  const std::string wrong = "-WRONGPASS invalid username-password pair or user is disabled.\r\n";
  EXPECT_EQ(redis.ask({"AUTH", "guess"}), wrong);
  EXPECT_EQ(redis.ask({"HELLO", "3", "AUTH", "default", "guess"}), wrong);
  EXPECT_TRUE(redis.ask({"HELLO", "3"}).starts_with("-NOAUTH HELLO must be called"));
  EXPECT_EQ(redis.ask({"HELLO", "3", "AUTH", token("admin")}),
            "-ERR Syntax error in HELLO option\r\n");
  EXPECT_EQ(redis.ask({"BF.EXISTS", "f", "a"}), "-NOAUTH Authentication required.\r\n");
  redis.send(resp_command({"AUTH", "anyone", token("write")}) +
             resp_command({"BF.ADD", "f", std::string(100'000, 'k')}));
  EXPECT_EQ(redis.read(9), "+OK\r\n:1\r\n");
  EXPECT_TRUE(redis.ask({"HELLO", "3", "AUTH", "default", token("admin"), "SETNAME", "me"})
                  .starts_with("%7"));
  EXPECT_EQ(redis.ask({"DEL", "f"}), ":1\r\n");
}

TEST_F(RespLogin, RolesHoldInPipelinesAndTransactions) {
  const std::string refusal =
      "-NOPERM User default has no permissions to run the 'bf.add' command\r\n";
  redis.send("AUTH " + token("write") + "\r\nBF.ADD f a\r\nMULTI\r\nAUTH " + token("read") +
             "\r\nBF.ADD f b\r\nEXEC\r\nBF.EXISTS f a\r\nBF.ADD f b\r\n"
             "MULTI\r\nBF.ADD f b\r\nEXEC\r\nBF.EXISTS f b\r\nQUIT\r\n");
  EXPECT_EQ(redis.read(),
            "+OK\r\n:1\r\n+OK\r\n+QUEUED\r\n+QUEUED\r\n*2\r\n+OK\r\n" + refusal + ":1\r\n" +
                refusal + "+OK\r\n" + refusal +
                "-EXECABORT Transaction discarded because of previous errors.\r\n:0\r\n+OK\r\n");
}

}  // namespace
}  // namespace bloomgrid::test
