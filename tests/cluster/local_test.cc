// cluster/deploy/local.

#include <gmock/gmock.h>

#include <fstream>

#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using Words = std::vector<std::string>;
using testing::HasSubstr;

class LocalCluster : public testing::Test {
 protected:
  // Its processes would outlive the test.
  void TearDown() override { local({"kill", "all"}); }

  Outcome local(Words words) const {
    words.insert(words.begin(), LOCAL_SCRIPT);
    words.insert(words.end(), {"--dir", folder.string()});
    return run(words, "", {.env = {"BLOOMGRID_BINARY=" + bloomgrid_binary()}});
  }

  std::string expect(Words words, int status) const {
    const Outcome outcome = local(std::move(words));
    EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
    return outcome.out + outcome.err;
  }

  std::string bloomgrid(Words words) const {
    const std::string servers = expect({"servers"}, 0);
    words.insert(words.begin(), bloomgrid_binary());
    words.push_back("--server=" + servers.substr(0, servers.find('\n')));
    return run(words).out;
  }

  const ScratchDir scratch;
  const std::filesystem::path folder = scratch.path() / "a cluster";
};

TEST_F(LocalCluster, ComesUpLosesANodeAndKeepsItsDataUntilToldOtherwise) {
  expect({"up", "--port", "0"}, 0);
  const std::string processes = expect({"status"}, 0);
  expect({"up"}, 0);
  EXPECT_THAT(expect({"status"}, 0), HasSubstr(processes.substr(0, processes.find("\n\n"))));
  EXPECT_THAT(expect({"up", "--nodes", "2"}, 1), HasSubstr("has --nodes 3"));
  bloomgrid({"create", "keys", "--capacity=1k", "--error-rate=1%"});
  bloomgrid({"add", "keys", "key"});

  EXPECT_THAT(expect({"kill", "node-4"}, 1), HasSubstr("there is no process"));
  expect({"kill", "node-2"}, 0);
  EXPECT_THAT(expect({"status"}, 3), HasSubstr("stopped"));
  expect({"start", "node-2"}, 0);
  expect({"up", "--nodes", "4"}, 0);
  EXPECT_THAT(expect({"status"}, 0), testing::AllOf(HasSubstr("node-4"), HasSubstr("spare")));

  expect({"down"}, 0);
  expect({"down"}, 0);
  EXPECT_THAT(expect({"status"}, 1), HasSubstr("no router is running"));
  expect({"up"}, 0);
  EXPECT_EQ(bloomgrid({"check", "keys", "key"}), "key\tmaybe\n");
  expect({"down", "--delete-data"}, 0);
  EXPECT_FALSE(std::filesystem::exists(folder));
}

TEST_F(LocalCluster, NeverSignalsAProcessThatHasInheritedAPid) {
  expect({"up", "--port", "0", "--nodes", "1"}, 0);
  std::string pid;
  std::string boot_and_start_time;
  std::getline(std::ifstream(folder / "node-1.pid") >> pid, boot_and_start_time);
  expect({"kill", "node-1"}, 0);

  Process bystander({"sleep", "600"});
  std::ofstream(folder / "node-1.pid") << bystander.pid() << boot_and_start_time << "\n";
  expect({"down"}, 0);
  EXPECT_TRUE(bystander.running());
}

TEST_F(LocalCluster, LeavesAloneAFolderOrAPortThatIsNotItsOwn) {
  const TestServer server;
  const std::string port = std::to_string(server.rpc_port());
  EXPECT_THAT(expect({"up", "--port", port}, 1), HasSubstr("another process listens on port"));

  std::ofstream(folder / "precious") << "data";
  EXPECT_THAT(expect({"up", "--port", "0"}, 1), HasSubstr("holds something else"));
  EXPECT_THAT(expect({"down", "--delete-data"}, 1), HasSubstr("there is no cluster"));
  EXPECT_TRUE(std::filesystem::exists(folder / "precious"));
}

}  // namespace
}  // namespace bloomgrid::test
