#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <mutex>
#include <thread>

#include "tests/support/socket.h"
#include "tests/support/test_cluster.h"

namespace bloomgrid::test {

using Keys = std::vector<std::string>;
using Words = std::vector<std::string>;

// Over every slot, and so exact that no false positive hides a lost key.
inline constexpr FilterSpec kEverywhere{
    .capacity = 1'000'000, .error_rate = 1e-9, .partitions = 1024};

// What BLOOMGRID_TEST_CAPACITY says, which turns some tests into measurements.
std::optional<std::uint64_t> asked_capacity();

Keys make_keys(std::string_view prefix, std::size_t count);
Answers add(const Filter& filter, const Keys& keys);
Answers check(const Filter& filter, const Keys& keys);
std::size_t count(const Answers& answers, Answer answer);
// The error's message, or "".
std::string failure(const Answers& answers);

// Until stopped, adds keys through one router and at once looks them up through the other, while
// a second thread looks up older ones. A failed call, or an acknowledged key found absent, fails
// the test.
class Traffic {
 public:
  Traffic(const TestCluster& cluster, const std::string& filter);
  // On any server, and on a filter that may be full, where a new key may be "seen".
  Traffic(const Client& client, const std::string& filter);

  // Waits until several more adds and lookups have succeeded.
  void await_progress();
  // Does the same over RESP too, where an add that is unsure whether it was new is a failure.
  void add_redis_client();
  // Prints the latencies of the calls made since the last time.
  void report(std::string_view phase);
  [[nodiscard]] Keys acknowledged();
  // Reports, and returns the keys that were acknowledged.
  Keys stop();

 private:
  struct Tally {
    std::size_t successes = 0;
    std::vector<double> seconds;
  };

  void add_batch();
  void add_redis_batch();
  void check_old_keys();
  Answers timed(Tally& tally, decltype(add) call, const Filter& filter, const Keys& keys);
  void record(Tally& tally, std::chrono::steady_clock::time_point began, bool success);
  void acknowledge(const Keys& keys);
  std::jthread repeat(void (Traffic::*step)());

  const std::vector<std::uint16_t> resp_ports_;
  const bool exact_ = false;
  const std::string name_;
  std::deque<Socket> redis_;  // to each router
  const Filter writer_;
  const Filter reader_;
  std::mutex mutex_;
  Keys acknowledged_;
  std::atomic<std::size_t> batches_ = 0;
  std::size_t cursor_ = 0;
  Tally adds_;
  Tally lookups_;
  std::jthread adding_;
  std::jthread checking_;
  std::jthread adding_over_resp_;
};

// A healthy cluster with the filter "keys". Its logs are printed if the test fails.
class ClusterTest : public testing::Test {
 protected:
  explicit ClusterTest(std::size_t nodes = 3, std::size_t spares = 0) : cluster(nodes, spares) {}

  void TearDown() override;

  // Starts the cluster, and makes the filter with a few keys in it.
  Filter start(const ClusterSpec& spec = {}, const FilterSpec& filter = kEverywhere);
  // Starts the cluster, and traffic that has got going.
  Traffic& start_traffic(const ClusterSpec& spec = {});
  // On a cluster that has been started.
  Traffic& begin_traffic();
  // Stops the traffic, once it has got on, and expects each router to find all of its keys.
  Keys finish_traffic();

  // The arguments that run `bloomgrid WORDS` against the cluster.
  [[nodiscard]] Words command(Words words) const;
  // Runs that, and expects the exit status and some text in the output.
  void expect(Words words, int status, std::string_view text) const;

  void expect_present(const Keys& keys, const std::string& filter = "keys");
  // Waits until the controller has taken the node out of every slot.
  void await_dropped(std::size_t node);
  // Of all nodes together.
  [[nodiscard]] std::uint64_t memory_used() const;
  // Kills every process, wipes etcd, starts them again and runs `cluster recover`.
  void lose_etcd_and_recover();
  // Kills the other two, so that only this node can answer.
  void leave_only(std::size_t node);

  TestCluster cluster;

 private:
  std::optional<Traffic> traffic_;
};

}  // namespace bloomgrid::test
