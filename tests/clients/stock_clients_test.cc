// Unmodified Redis clients against a cluster, through a router with a password and one without.

#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/socket.h"
#include "tests/support/test_cluster.h"

namespace bloomgrid::test {
namespace {

using Words = std::vector<std::string>;

const std::filesystem::path kSource = BLOOMGRID_SOURCE;
const std::string kPassword = "the-password-of-router-1";

class StockClients : public testing::Test {
 protected:
  struct Visit {
    std::string port;
    std::string protocol;
    std::string password;

    // For Redis's own tools.
    [[nodiscard]] Words command(const std::string& program, const Words& arguments) const {
      Words words = {program, "-p", port};
      if (protocol == "3") words.emplace_back("-3");
      if (!password.empty()) words.insert(words.end(), {"-a", password});
      words.insert(words.end(), arguments.begin(), arguments.end());
      return words;
    }
  };

  // Each visit finds the cluster empty.
  void visit_each(const Words& protocols, const std::function<void(const Visit&)>& test) {
    cluster.start_and_init();
    std::ofstream(scratch.path() / "tokens") << kPassword;
    cluster.router(1).stop();
    cluster.router(1).start({"--admin-token-file", scratch.path() / "tokens"});
    for (const std::string& protocol : protocols) {
      for (const std::size_t router : {0, 1}) {
        SCOPED_TRACE("RESP" + protocol + ", router " + std::to_string(router));
        test({std::to_string(cluster.resp_port(router)), protocol, router == 0 ? "" : kPassword});
        ASSERT_EQ(ask({"FLUSHALL"}), "+OK\r\n");
      }
    }
  }

  void run_script(const std::string& interpreter, const std::string& script, const Words& protocols,
                  const ProcessOptions& options = {}) {
    visit_each(protocols, [&](const Visit& it) {
      const Outcome outcome =
          run({interpreter, kSource / "tests/clients" / script, it.port, it.protocol, it.password},
              {}, options);
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_EQ(ask({"BF.EXISTS", "live", "ant"}), ":1\r\n");
    });
  }

  std::string ask(const Words& command) { return Socket(cluster.resp_port(0)).ask(command); }

  ScratchDir scratch;
  TestCluster cluster;
};

TEST_F(StockClients, RedisCli) {
  std::string adds;
  for (int key = 0; key < 5000; ++key) adds += resp_command({"BF.ADD", "f", std::to_string(key)});
  visit_each({"2", "3"}, [&](const Visit& it) {
    EXPECT_EQ(run(it.command("redis-cli", {"BF.RESERVE", "f", "1e-9", "10000"})).out, "OK\n");
    const Outcome piped = run(it.command("redis-cli", {"--pipe"}), adds);
    EXPECT_TRUE(piped.out.ends_with("errors: 0, replies: 5000\n")) << piped.out << piped.err;
    EXPECT_EQ(run(it.command("redis-cli", {"BF.MEXISTS", "f", "4999", "5000"})).out,
              it.protocol == "3" ? "(true)\n(false)\n" : "1\n0\n");
    EXPECT_EQ(run(it.command("redis-cli", {"--scan"})).out, "f\n");
    EXPECT_EQ(run(it.command("redis-cli", {}), "MULTI\nBF.CARD f\nEXEC\n").out,
              "OK\nQUEUED\n5000\n");
  });
}

TEST_F(StockClients, RedisBenchmark) {
  visit_each({"2", "3"}, [&](const Visit& it) {
    for (const Words& work :
         {Words{"-t", "ping"}, Words{"-P", "16", "-r", "10", "BF.ADD", "f", "__rand_int__"}}) {
      Words arguments = {"-q", "-n", "1600", "-c", "10"};
      arguments.insert(arguments.end(), work.begin(), work.end());
      const Outcome timed = run(it.command("redis-benchmark", arguments));
      EXPECT_EQ(timed.status, 0);
      EXPECT_EQ(timed.err, "");
    }
    EXPECT_EQ(ask({"BF.EXISTS", "f", "000000000007"}), ":1\r\n");
  });
}

TEST_F(StockClients, RedisPyOfDebian) { run_script("/usr/bin/python3", "with_redis_py.py", {"2"}); }

TEST_F(StockClients, RedisPyWithResp3) {
  const std::filesystem::path folder = kSource / ".cache/redis-py";
  if (!exists(folder / "redis")) GTEST_SKIP() << "tools/test installs it if it finds micromamba";
  run_script("/usr/bin/python3", "with_redis_py.py", {"2", "3"},
             {.env = {"PYTHONPATH=" + folder.string()}});
}

TEST_F(StockClients, Ioredis) { run_script("node", "with_ioredis.mjs", {"2", "3"}); }

}  // namespace
}  // namespace bloomgrid::test
