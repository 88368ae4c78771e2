// A full filter goes from `serve` to a cluster, in little memory.

#include <sys/stat.h>

#include <fstream>
#include <numeric>

#include "tests/cluster/traffic.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::uint64_t kMostExtraBytes = std::uint64_t{256} << 20;
constexpr std::uint64_t kFirstNumber = 10'000'000'000;
constexpr std::uint64_t kBatchKeys = 250'000;

// How far a process's resident memory rises from now on, by the kernel's high-water mark.
class Peak {
 public:
  // `bits` is what it is meant to take on.
  Peak(std::string name, const Process& process, std::uint64_t bits = 0)
      : name_(std::move(name)), folder_("/proc/" + std::to_string(process.pid())) {
    std::ofstream(folder_ / "clear_refs") << "5";
    base_ = read("VmRSS:") + bits;
  }

  // The mark is lost when the process ends, and is the test's own until the command has begun.
  void note() {
    if (const std::uint64_t mark = read("VmHWM:"); mark > 0) peak_ = mark;
  }

  void expect_small() {
    note();
    const std::uint64_t extra = peak_ - std::min(peak_, base_);
    std::printf("  %s: %.1f MiB extra, %.1f MiB at most\n", name_.c_str(),
                static_cast<double>(extra) / 0x1p20, static_cast<double>(peak_) / 0x1p20);
    EXPECT_GT(peak_, 0U) << name_;
    EXPECT_LT(extra, kMostExtraBytes) << name_;
  }

  // For a process that has only just been started.
  void count_all() { base_ = 0; }

 private:
  [[nodiscard]] std::uint64_t read(std::string_view field) const {
    std::ifstream status(folder_ / "status");
    std::uint64_t kibibytes = 0;
    for (std::string word; status >> word;) {
      if (word == field) status >> kibibytes;
    }
    return kibibytes << 10;
  }

  std::string name_;
  std::filesystem::path folder_;
  std::uint64_t base_ = 0;
  std::uint64_t peak_ = 0;
};

void timed(std::string_view what, const std::function<void()>& work) {
  const Clock::time_point began = Clock::now();
  work();
  const std::chrono::duration<double> took = Clock::now() - began;
  std::cout << what << " took " << took.count() << " s" << std::endl;
}

// Runs the command, and `meanwhile`, and expects it and the servers to take little memory.
void measure(
    const Words& command, std::vector<Peak> servers,
    const std::function<void()>& meanwhile = [] {}) {
  Process process(command);
  Peak own("the command", process);
  own.count_all();
  timed(command[1], [&] {
    const std::jthread beside(meanwhile);
    for (; process.running(); std::this_thread::sleep_for(5ms)) own.note();
  });
  EXPECT_EQ(process.wait().status, 0) << process.err();
  own.expect_small();
  for (Peak& server : servers) server.expect_small();
}

// Passes `keys` numbers to `call` in batches, from two threads.
void for_all_numbers(std::uint64_t keys,
                     const std::function<void(const std::vector<std::uint64_t>&)>& call) {
  std::atomic<std::uint64_t> next = 0;
  const auto work = [&] {
    std::vector<std::uint64_t> batch;
    for (std::uint64_t first = 0; (first = next.fetch_add(kBatchKeys)) < keys;) {
      batch.resize(std::min(kBatchKeys, keys - first));
      std::iota(batch.begin(), batch.end(), kFirstNumber + first);
      call(batch);
    }
  };
  const std::jthread other(work);
  work();
}

// Reads at 1 MB/s for that long, and then at full speed. Returns the bytes.
std::uint64_t read_slowly(const std::string& pipe, Clock::duration slow, Traffic& traffic) {
  std::ifstream input(pipe, std::ios::binary);
  std::string buffer(100'000, '\0');
  std::uint64_t bytes = 0;
  const auto read = [&] {
    bytes += input.read(buffer.data(), std::ssize(buffer)).gcount();
    return input.good();
  };
  for (const auto end = Clock::now() + slow; Clock::now() < end && read();)
    std::this_thread::sleep_for(100ms);
  traffic.report("during the trickle");
  while (input.good()) read();
  return bytes;
}

using Backup = ClusterTest;

// BLOOMGRID_TEST_CAPACITY=1.4e9 makes this a measurement of the headline filter.
TEST_F(Backup, OfAFullFilterUnderLoadTakesLittleMemoryAndRestoresIntoThreeNodes) {
  const std::uint64_t capacity = asked_capacity().value_or(5'000'000);
  const Clock::duration phase = asked_capacity() ? 10s : 1s;
  const ScratchDir scratch;
  const std::string folder = scratch.path() / "backup";
  const std::string pipe = scratch.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);

  Keys added_before;
  std::uint64_t bytes = 0;
  {
    TestServer server;
    const Client client({{server.address()}, kPatience});
    const Filter filter = client.create("keys", {.capacity = capacity, .error_rate = 0.002});
    timed("filling", [&] {
      for_all_numbers(capacity, [&](const auto& batch) {
        EXPECT_EQ(failure(filter.add_batch(batch).get()), "");
      });
    });
    bytes = filter.size() / 8;
    const std::string at_server = "--server=" + server.address();

    Traffic traffic(client, "keys");
    traffic.await_progress();
    std::this_thread::sleep_for(phase);
    traffic.report("quiet");
    added_before = traffic.acknowledged();
    measure({bloomgrid_binary(), "backup", folder, at_server}, {{"serve", server.process()}});
    traffic.report("during the backup");
    measure({bloomgrid_binary(), "export", "keys", pipe, at_server}, {{"serve", server.process()}},
            [&] { EXPECT_GT(read_slowly(pipe, phase, traffic), bytes); });
    traffic.report("during the rest of the export");
  }

  cluster.start_and_init();
  std::vector<Peak> servers;
  for (const std::size_t node : {0, 1, 2})
    servers.emplace_back("a node, besides the bits", cluster.node(node).process(), bytes);
  for (const std::size_t router : {0, 1})
    servers.emplace_back("a router", cluster.router(router).process());
  servers.emplace_back("etcd", cluster.etcd().process());
  measure(command({"restore", folder}), servers);

  expect_present(added_before);
  const Filter restored = cluster.client().open("keys");
  std::atomic<std::uint64_t> found = 0;
  timed("checking", [&] {
    for_all_numbers(capacity, [&](const auto& batch) {
      found += count(restored.contains_batch(batch).get(), Answer::kMaybe);
    });
  });
  EXPECT_EQ(found, capacity);
  EXPECT_LT(count(check(restored, make_keys("never added", 100'000)), Answer::kMaybe), 300U);
}

}  // namespace
}  // namespace bloomgrid::test
