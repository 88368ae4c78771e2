#include <gtest/gtest.h>
#include <sys/resource.h>

#include <deque>
#include <fstream>

#include "tests/limits/doors.h"
#include "tests/support/eventually.h"
#include "tests/support/sanitizers.h"
#include "tests/support/socket.h"
#include "tests/support/test_cluster.h"

namespace bloomgrid::test {
namespace {

constexpr std::size_t kMiB = std::size_t{1} << 20;

// False if the connection ends first.
bool receives(Socket& socket, std::string_view text) {
  for (std::string seen; !seen.ends_with(text);) {
    const std::string byte = socket.read(1);
    if (byte.empty()) return false;
    seen += byte;
  }
  return true;
}

std::size_t memory_of(pid_t pid, std::string_view field) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  std::size_t kibibytes = 0;
  for (std::string word; status >> word && word != field;) {
  }
  status >> kibibytes;
  return kibibytes << 10;
}

class Limits : public testing::TestWithParam<Door> {
 protected:
  void start(std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--threads=2", "--max-memory=64MiB"});
    server.emplace(flags);
    ASSERT_EQ(Socket(server->resp_port()).ask({"BF.ADD", "probe", "a"}), ":1\r\n");
  }

  // Past `bytes` more than it has now, the server's allocations fail and it dies.
  void cap_memory(std::size_t bytes) {
    const rlim_t most = memory_of(server->process().pid(), "VmData:") + bytes;
    const rlimit cap{most, most};
    if (kMeasuresMemory) {
      ASSERT_EQ(prlimit(server->process().pid(), RLIMIT_DATA, &cap, nullptr), 0);
    }
  }

  // How often the server's log has `text`.
  int warnings(std::string_view text) {
    const std::string log = server->process().err();
    int count = 0;
    for (auto at = log.find(text); at != std::string::npos; at = log.find(text, at + 1)) ++count;
    return count;
  }

  void expect_peak_below(std::size_t bytes) {
    const std::size_t peak = memory_of(server->process().pid(), "VmHWM:");
    EXPECT_GT(peak, 0);
    RecordProperty("peak_mib_under_" + std::to_string(bytes / kMiB), static_cast<int>(peak / kMiB));
    EXPECT_TRUE(!kMeasuresMemory || peak < bytes) << peak / kMiB << " MiB";
  }

  // A new connection, which has been answered once.
  Socket& greet(const Door& at) {
    Socket& socket = sockets.emplace_back(((*server).*at.port)());
    socket.send(at.greeting);
    EXPECT_NE(socket.read(1), "");
    return socket;
  }

  void expect_every_door_answers() {
    for (const Door& it : {resp_door(), rpc_door(), http_door()}) {
      Socket& socket = greet(it);
      socket.send(it.large(10'000));
      EXPECT_TRUE(receives(socket, it.large_reply)) << it << server->process().err();
    }
  }

  // Makes each listing some 20 kB long.
  void make_long_names() {
    Socket redis(server->resp_port());
    for (char letter = 'a'; letter < 'u'; ++letter) {
      ASSERT_EQ(redis.ask({"BF.ADD", std::string(1000, letter), "a"}), ":1\r\n");
    }
  }

  [[nodiscard]] std::string unfinished(std::size_t bytes) const {
    return door.large(bytes + 10'000).substr(0, bytes);
  }

  const Door& door = GetParam();
  std::optional<TestServer> server;
  std::deque<Socket> sockets;
};

TEST_P(Limits, UnderAMemoryCapCrowdsAndHoardersLeaveTheServerAnswering) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  if (files.rlim_max < 18'000) GTEST_SKIP() << "this takes `ulimit -Hn` of 18,000 or more";
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  start({"--max-buffered=64MiB"});
  make_long_names();
  cap_memory(5000 * door.idle_bytes + 384 * kMiB);

  // Each has been busy, and is now idle.
  const std::string request = door.large(100'000);
  for (int i = 0; i < 5000; ++i) {
    Socket& socket = greet(door);
    socket.send(request);
    ASSERT_NE(socket.read(1), "");
  }
  expect_every_door_answers();
  const std::size_t at_rest = 80 * kMiB + 5000 * door.idle_bytes;
  expect_peak_below(at_rest);

  const std::string declaration = door.large(60 * kMiB).substr(0, 200);
  for (int i = 0; i < 200; ++i) greet(door).send(declaration);
  for (int i = 0; i < 200; ++i) {
    Socket& socket = greet(door);
    socket.send(door.oversized);
    ASSERT_TRUE(receives(socket, door.oversized_reply));
  }
  const std::string hoard = unfinished(16 * kMiB);
  for (int i = 0; i < 40; ++i) greet(door).send(hoard);
  expect_every_door_answers();

  const std::string listings = door.listings(1000);
  for (int i = 0; i < 40; ++i) greet(door).send(listings);
  // The server is at work on them, or has ended it.
  for (auto deaf = sockets.end() - 40; deaf != sockets.end(); ++deaf) receives(*deaf, "aaaa");
  expect_every_door_answers();
  expect_peak_below(at_rest + 200 * kMiB);
}

TEST_P(Limits, AFullPortTurnsClientsAwayAndOtherPortsDoNot) {
  start({"--max-connections=3"});
  const auto port = ((*server).*door.port)();
  // The connection that made the filter may take a moment to be forgotten.
  const auto enters = [&] {
    sockets.emplace_back(port).send(door.greeting + door.large(1000));
    return receives(sockets.back(), door.large_reply);
  };
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(eventually(enters));
  const std::string refusal = Socket(port).read();
  EXPECT_NE(refusal.find("at most 3 connections"), std::string::npos) << refusal;
  std::ignore = Socket(port).read();
  EXPECT_EQ(warnings("turned a connection away: the port is full (--max-connections"), 1);
  greet(door.name == "Rpc" ? resp_door() : rpc_door());
  sockets.clear();
  EXPECT_TRUE(eventually(enters));
}

TEST_P(Limits, AFloodedPortCostsAnotherNothing) {
  start({"--max-buffered=32MiB"});
  const Door other = door.name == "Rpc" ? resp_door() : rpc_door();
  const std::string request = other.large(6 * kMiB);
  Socket& biggest = greet(other);
  biggest.send(request.substr(0, request.size() - 1));
  const std::string hoard = unfinished(2 * kMiB);
  for (int i = 0; i < 60; ++i) greet(door).send(hoard);
  biggest.send(request.substr(request.size() - 1));
  EXPECT_TRUE(receives(biggest, other.large_reply));
  EXPECT_TRUE(eventually([&] { return warnings("(--max-buffered)") == 1; }));
}

TEST_P(Limits, AConnectionThatHoldsTooMuchIsEnded) {
  start({"--max-buffered-each=2MiB"});
  Socket& socket = greet(door);
  socket.send(door.large(8 * kMiB));
  EXPECT_FALSE(receives(socket, door.large_reply));
  EXPECT_TRUE(eventually([&] { return warnings("(--max-buffered-each)") == 1; }));
  EXPECT_EQ(warnings("ended a connection from 127.0.0.1:"), 1);
  expect_every_door_answers();
}

TEST_P(Limits, AnIdleConnectionIsEnded) {
  start({"--idle-timeout=300ms"});
  EXPECT_NO_THROW(std::ignore = greet(door).read());
  EXPECT_EQ(warnings("ended a connection"), 0);
}

TEST_P(Limits, SlowClientsAreEndedAndIdleOnesAreNot) {
  start({"--slow-timeout=1s"});
  make_long_names();
  Socket& idle = greet(door);
  Socket& deaf = greet(door);
  deaf.send(door.listings(1000));
  Socket& trickling = greet(door);
  const std::string request = door.large(1000);
  trickling.send(request.substr(0, request.size() - 100));
  for (const char byte : request.substr(request.size() - 100)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    trickling.send({&byte, 1});
  }
  EXPECT_FALSE(receives(trickling, door.large_reply));
  EXPECT_NO_THROW(std::ignore = deaf.read());
  idle.send(request);
  EXPECT_TRUE(receives(idle, door.large_reply));
  EXPECT_EQ(warnings("(--slow-timeout)"), 1);
}

INSTANTIATE_TEST_SUITE_P(Doors, Limits, testing::Values(resp_door(), rpc_door(), http_door()),
                         testing::PrintToStringParamName());

TEST(Guests, MaySendLittleAndStayBriefly) {
  const ScratchDir scratch;
  const std::string tokens = scratch.path() / "tokens";
  std::ofstream(tokens) << "a-token-that-nobody-shows\n";
  const TestServer server({"--admin-token-file=" + tokens, "--slow-timeout=1s"});
  for (const auto& [door, refusal] :
       {std::pair(resp_door(), "NOAUTH"), std::pair(rpc_door(), "log in before sending")}) {
    Socket talkative((server.*door.port)());
    talkative.send(door.large(kMiB).substr(0, 40'000));
    EXPECT_TRUE(receives(talkative, refusal)) << door;
    EXPECT_NO_THROW(std::ignore = Socket((server.*door.port)()).read()) << door;
  }
}

TEST(LongCalls, OutlastBothTimeouts) {
  TestCluster cluster(1);
  cluster.start_and_init();
  ASSERT_EQ(Socket(cluster.resp_port(1)).ask({"BF.ADD", "probe", "a"}), ":1\r\n");
  const ReservedPort http;
  const ReservedPort resp;
  const ReservedPort rpc;
  Daemon router({bloomgrid_binary(), "router", "--etcd=" + cluster.etcd_url(),
                 "--rpc-port=" + rpc.number(), "--resp-port=" + resp.number(),
                 "--http-port=" + http.number(), "--slow-timeout=1s", "--idle-timeout=1s"},
                "ready: rpc ");
  router.start();
  cluster.node(0).pause();
  const std::array doors = {resp_door(), rpc_door(), http_door()};
  std::deque<Socket> sockets;
  for (const ReservedPort* port : {&resp, &rpc, &http}) {
    const Door& door = doors.at(sockets.size());
    sockets.emplace_back(std::stoi(port->number())).send(door.greeting + door.large(1000));
  }
  std::this_thread::sleep_for(std::chrono::seconds(2));
  cluster.node(0).resume();
  for (std::size_t i = 0; i < doors.size(); ++i) {
    EXPECT_TRUE(receives(sockets[i], doors.at(i).large_reply)) << doors.at(i);
  }
}

}  // namespace
}  // namespace bloomgrid::test
