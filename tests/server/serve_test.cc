#include <bloomgrid/client.h>
#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "tests/support/keys.h"
#include "tests/support/socket.h"
#include "tests/support/test_server.h"
#include "tools/server/machine.h"

namespace bloomgrid::test {
namespace {

namespace fs = std::filesystem;

class Serve : public testing::Test {
 protected:
  // Starts another server on the folder, and returns its last words.
  std::string refusal(const std::vector<std::string>& flags = {}) {
    std::vector<std::string> command = {bloomgrid_binary(), "serve", "--data",      server.data(),
                                        "--rpc-port",       "0",     "--resp-port", "0",
                                        "--http-port",      "0"};
    command.insert(command.end(), flags.begin(), flags.end());
    Process process(command);
    process.wait_until(
        [&] { return !process.running() || process.err().find("ready:") != std::string::npos; });
    if (process.running()) return "it started";
    EXPECT_EQ(process.wait().status, 1);
    return process.err();
  }

  void replace(const std::string& part, const fs::path& copy) {
    fs::remove_all(server.data() / part);
    fs::rename(copy, server.data() / part);
  }

  fs::path copy_of(const std::string& part) {
    server.stop();
    fs::copy(server.data() / part, scratch.path() / part, fs::copy_options::recursive);
    server.restart();
    return scratch.path() / part;
  }

  ScratchDir scratch;
  TestServer server{{"--nodes", "3"}};
  Client client{{.servers = {server.address()}}};
  Filter filter = client.create("f", {.capacity = 20'000, .error_rate = 0.01, .partitions = 8});
};

testing::AssertionResult says(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

TEST_F(Serve, KeepsEveryAcknowledgedKeyThroughKillsInMidLoad) {
  std::atomic<std::uint64_t> acknowledged = 0;
  std::jthread loader([&](const std::stop_token& stop) {
    while (!stop.stop_requested() && acknowledged < 900'000) {
      if (!filter.add_batch(NumberedKeys(acknowledged, 500).views()).get().error)
        acknowledged += 500;
    }
  });
  for (std::uint64_t round = 1; round <= 4; ++round) {
    server.process().wait_until([&] { return acknowledged >= round * 30'000; });
    server.restart();
  }
  loader = {};
  EXPECT_EQ(
      count(filter.contains_batch(NumberedKeys(0, acknowledged).views()).get(), Answer::kMaybe),
      acknowledged);
  EXPECT_GT(filter.info().layers, 1);
}

TEST_F(Serve, StopsCleanlyOnSigterm) {
  filter.add("a");
  EXPECT_EQ(server.stop().status, 0);
  server.restart();
  EXPECT_TRUE(filter.contains("a"));
  EXPECT_EQ(filter.info().inserted, 1);
}

TEST_F(Serve, SaysThatItIsReadyOverHttp) {
  Socket http(server.http_port());
  http.send("GET /readyz HTTP/1.1\r\n\r\nGET /other HTTP/1.1\r\nConnection: close\r\n\r\n");
  const std::string replies = http.read();
  EXPECT_TRUE(replies.starts_with("HTTP/1.1 200 OK\r\n")) << replies;
  EXPECT_TRUE(says(replies, "ready\nHTTP/1.1 404 "));
}

TEST_F(Serve, OutlivesGarbageOnEveryPort) {
  for (const std::uint16_t port : {server.rpc_port(), server.resp_port(), server.http_port()}) {
    Socket socket(port);
    socket.send(std::string(100'000, '\xfe'));
    socket.finish_sending();
    (void)socket.read();
  }
  EXPECT_EQ(filter.add("a"), Answer::kNew);
}

TEST_F(Serve, RefusesAFolderInUse) { EXPECT_TRUE(says(refusal(), "is in use by another process")); }

TEST_F(Serve, RefusesAnotherNumberOfNodes) {
  server.stop();
  EXPECT_TRUE(says(refusal({"--nodes", "2"}), "was made with --nodes 3, not 2"));
  EXPECT_EQ(refusal(), "it started");
}

TEST_F(Serve, RefusesAMissingOrEmptiedNodeFolder) {
  server.stop();
  fs::remove_all(server.data() / "node-1");
  EXPECT_TRUE(says(refusal(), "is damaged: node-1 is missing"));
  fs::create_directory(server.data() / "node-1");
  EXPECT_TRUE(says(refusal(), "is damaged: node-1 has been emptied or replaced"));
}

TEST_F(Serve, RefusesAMissingCatalog) {
  server.stop();
  fs::remove_all(server.data() / "catalog");
  EXPECT_TRUE(says(refusal({"--nodes", "3"}), "is damaged: the catalog is missing"));
}

TEST_F(Serve, RefusesACatalogThatHasLostAFilter) {
  fs::copy(server.data() / "catalog", scratch.path() / "old", fs::copy_options::recursive);
  client.create("later", {.capacity = 10, .error_rate = 0.01}).add("a");
  server.kill();
  replace("catalog", scratch.path() / "old");
  EXPECT_TRUE(says(refusal(), "is damaged: the catalog is missing, or older than node-"));
}

TEST_F(Serve, RefusesACopyOfOneNodeFromBeforeTheLastStart) {
  const fs::path old = copy_of("node-0");
  filter.add_batch(NumberedKeys(0, 1000).views()).get();
  server.restart();
  server.kill();
  replace("node-0", old);
  EXPECT_TRUE(says(refusal(), "is damaged: node-0 is an old copy"));
}

TEST(Machine, MemoryIsTheTightestLimitOfAnyEnclosingCgroup) {
  const ScratchDir root;
  const auto write = [&](const fs::path& file, std::string_view text) {
    fs::create_directories((root.path() / file).parent_path());
    std::ofstream(root.path() / file) << text;
  };
  write("proc/self/cgroup", "0::/slice/unit\n");
  write("sys/fs/cgroup/slice/unit/memory.max", "max\n");
  write("sys/fs/cgroup/slice/memory.max", "300000000\n");
  EXPECT_EQ(tools::usable_memory(root.path()), 300'000'000);

  write("proc/self/cgroup", "5:cpu:/other\n4:memory:/box\n");
  write("sys/fs/cgroup/memory/box/memory.limit_in_bytes", "200000000\n");
  EXPECT_EQ(tools::usable_memory(root.path()), 200'000'000);
}

}  // namespace
}  // namespace bloomgrid::test
