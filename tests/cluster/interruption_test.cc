// Processes die, and slots move, in the middle of unions, exports, imports, backups and renamings.

#include <gmock/gmock.h>

#include <fstream>
#include <list>
#include <sstream>

#include "tests/cluster/counting_relay.h"
#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

// A union takes several round trips for each partition, which is time enough to stop it.
constexpr FilterSpec kSpec{.capacity = 1'000'000, .error_rate = 1e-9, .partitions = 256};
// Longer than a half-built filter lasts unless it is renewed.
constexpr auto kStall = 33s;

enum class Victim { kCommand, kRouter, kNode, kEverything, kEverythingAndEtcdsData };

std::string contents(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file).rdbuf();
  return bytes.str();
}

// Filters with the old keys are replaced by ones with the new keys, which "a" has.
class Interruption : public ClusterTest {
 protected:
  using ClusterTest::ClusterTest;

  void SetUp() override {
    cluster.start_and_init();
    const Filter source = make("restored", new_keys);
    expect({"export", "restored", path("whole.bloom")}, 0, "exported");
    expect({"backup", path("whole")}, 0, "backed up");
    source.rename("a");
    whole_ = contents(path("whole.bloom"));
    filter_memory = memory_used();
  }

  Filter make(const std::string& name, const Keys& keys, const FilterSpec& spec = kSpec) {
    Filter filter = cluster.client().create(name, spec);
    EXPECT_EQ(failure(add(filter, keys)), "");
    return filter;
  }

  Filter make_old(const std::string& name) {
    return make(name, old_keys, {.capacity = 1000, .error_rate = 1e-9, .partitions = 4});
  }

  // "old" or "new", or else what is wrong. It does not ask router 0, which does the work.
  std::string state(const std::string& name) const {
    const Filter filter = cluster.client(1).open(name);
    Keys keys = old_keys;
    keys.insert(keys.end(), new_keys.begin(), new_keys.end());
    const Answers answers = check(filter, keys);
    const auto is = [&](Answer for_old, Answer for_new) {
      std::vector<Answer> expected(old_keys.size(), for_old);
      expected.resize(keys.size(), for_new);
      return answers.keys == expected;
    };
    if (is(Answer::kMaybe, Answer::kAbsent)) return "old";
    return is(Answer::kAbsent, Answer::kMaybe) ? "new" : "partial " + failure(answers);
  }

  Words names() const {
    Words found;
    for (const FilterInfo& filter : cluster.client().list()) found.push_back(filter.name);
    return found;
  }

  std::string path(std::string_view name) const { return scratch_.path() / name; }

  // Returns once the command has passed half of the file on, and is waiting for the rest.
  std::unique_ptr<Process> begin_import(const std::string& name) {
    auto import = std::make_unique<Process>(command({"import", name, "-"}));
    import->feed(std::string_view(whole_).substr(0, whole_.size() / 2));
    return import;
  }

  void finish_import(Process& import) {
    import.feed(std::string_view(whole_).substr(whole_.size() / 2));
    import.close_input();
    EXPECT_EQ(import.wait().status, 0) << import.err();
  }

  // Runs every kind of transfer at once through router 0, and strikes in the middle of them all.
  void interrupt_transfers(Victim victim) {
    SCOPED_TRACE(testing::Message() << "victim " << static_cast<int>(victim));
    const Words targets = {"imported", "restored", "merged", "copied"};
    for (const std::string& name : targets) make_old(name);
    std::ofstream(path("out.bloom")) << "old";
    fs::remove_all(path("out"));

    std::list<CountingRelay> relays;
    for (Words words : {Words{"export", "a", path("out.bloom")}, Words{"backup", path("out")},
                        Words{"import", "imported", path("whole.bloom"), "--replace"},
                        Words{"restore", path("whole"), "--replace"}}) {
      const CountingRelay& relay =
          relays.emplace_back(cluster.router_address(0), whole_.size() / 2);
      words.insert(words.begin(), bloomgrid_binary());
      words.push_back("--server=" + relay.address());
      commands_.emplace_back(words).wait_until([&] { return relay.holding(); });
    }
    begin_unions();
    cluster.router(0).pause();
    for (const std::string& name : targets) ASSERT_EQ(state(name), "old") << name;

    const bool commands_live = strike(victim);
    for (CountingRelay& relay : relays) relay.release();
    for (Process& process : commands_)
      EXPECT_EQ(process.wait().status, commands_live ? 0 : 128 + SIGKILL) << process.err();
    commands_.clear();

    for (const std::string& name : targets) {
      // A router goes on with a union whose caller has left.
      const bool goes_on = victim == Victim::kCommand && (name == "merged" || name == "copied");
      EXPECT_TRUE(!goes_on || eventually([&] { return state(name) == "new"; }));
      EXPECT_EQ(state(name), commands_live || goes_on ? "new" : "old") << name;
      cluster.client().open(name).drop();
    }
    EXPECT_TRUE(contents(path("out.bloom")) == (commands_live ? whole_ : "old"));
    EXPECT_EQ(fs::exists(path("out/MANIFEST")), commands_live);
    if (commands_live) {
      EXPECT_TRUE(contents(path("out/1-a.bloom")) == whole_);
      EXPECT_FALSE(fs::exists(path("out.bloom.partial")));
    } else {
      expect({"restore", path("out"), "--replace"}, 1, "never finished");
    }
  }

  // A hung node holds the renaming up, between its intent and its end.
  void interrupt_renaming(Victim victim) {
    SCOPED_TRACE(testing::Message() << "renaming, victim " << static_cast<int>(victim));
    make("from", new_keys);
    make_old("to");
    cluster.node(kNode).pause();
    commands_.emplace_back(command({"rename", "from", "to", "--replace"})).wait_until([&] {
      return is_pending("to");
    });
    if (victim != Victim::kNode) commands_.back().signal(SIGKILL);
    if (victim == Victim::kRouter) cluster.router(0).kill();
    if (victim != Victim::kNode) cluster.node(kNode).resume();
    strike(victim);
    EXPECT_EQ(commands_.back().wait().status, victim == Victim::kNode ? 0 : 128 + SIGKILL);
    commands_.clear();

    EXPECT_TRUE(eventually([&] { return !is_pending("from") && !is_pending("to"); }));
    EXPECT_EQ(state("to"), "new");
    cluster.client().open("to").drop();
    EXPECT_THAT(names(), testing::ElementsAre("a"));
  }

  const Keys old_keys = make_keys("old", 100);
  const Keys new_keys = make_keys("new", 10'000);
  std::uint64_t filter_memory = 0;  // of all replicas of "a"

 private:
  static constexpr std::size_t kNode = 2;

  // Returns as soon as both have memory on the nodes. Other filters may be freed meanwhile.
  void begin_unions() {
    std::uint64_t last = memory_used();
    std::uint64_t taken = 0;
    commands_.emplace_back(command({"merge", "merged", "a", "a", "--replace"}));
    commands_.emplace_back(command({"copy", "a", "copied", "--replace"})).wait_until([&] {
      const std::uint64_t now = memory_used();
      taken += now - std::min(now, last);
      last = now;
      return taken >= 2 * filter_memory;
    });
  }

  // Kills the victim, and has the cluster whole again. Returns whether the commands are spared.
  bool strike(Victim victim) {
    const bool spared = victim == Victim::kRouter || victim == Victim::kNode;
    for (Process& process : commands_) {
      if (!spared) process.signal(SIGKILL);
    }
    switch (victim) {
      case Victim::kCommand:
        cluster.router(0).resume();
        break;
      case Victim::kRouter:
        cluster.router(0).start();
        break;
      case Victim::kNode:
        cluster.node(kNode).kill();
        cluster.router(0).resume();
        await_dropped(kNode);
        cluster.node(kNode).start();
        break;
      case Victim::kEverything:
        cluster.signal_all(SIGKILL);
        cluster.start_all();
        break;
      case Victim::kEverythingAndEtcdsData:
        lose_etcd_and_recover();
    }
    cluster.await(Health::kHealthy);
    return spared;
  }

  bool is_pending(const std::string& name) const {
    const Outcome got =
        run({"etcdctl", "--endpoints=" + cluster.etcd_url(), "get", "/bloomgrid/pending/" + name});
    return !got.out.empty();
  }

  ScratchDir scratch_;
  std::string whole_;  // the export of "a"
  std::list<Process> commands_;
};

// One test, so that the half minute for which a half-built filter is kept passes only once.
TEST_F(Interruption, LeavesTheOldFilterOrTheNewAndFreesWhatIsAbandonedButNotAStalledImport) {
  for (const Victim victim : {Victim::kEverythingAndEtcdsData, Victim::kEverything})
    ASSERT_NO_FATAL_FAILURE(interrupt_transfers(victim));
  const auto stalled = begin_import("stalled");
  const auto stalled_at = std::chrono::steady_clock::now();
  for (const Victim victim : {Victim::kCommand, Victim::kRouter, Victim::kNode})
    ASSERT_NO_FATAL_FAILURE(interrupt_transfers(victim));
  for (const Victim victim : {Victim::kCommand, Victim::kRouter, Victim::kNode})
    interrupt_renaming(victim);

  std::this_thread::sleep_until(stalled_at + kStall);
  // Each node holds "a" and the stalled import, which has written half of its pages.
  const std::uint64_t replica = filter_memory / 3;
  cluster.await([&](const ClusterStatus& now) {
    return std::ranges::all_of(now.nodes, [&](const NodeStatus& node) {
      return node.memory_used == 2 * replica && node.disk_used < 2 * replica;
    });
  });
  EXPECT_THAT(names(), testing::ElementsAre("a"));
  finish_import(*stalled);
  EXPECT_EQ(state("stalled"), "new");
  expect({"cluster", "verify"}, 0, "the replicas agree");
}

TEST_F(Interruption, RecoveryFindsARenamedFilterAndAWindowedOneButNotAHalfBuiltOne) {
  FilterSpec windowed = kSpec;
  windowed.window_millis = 3'600'000;
  make("events", new_keys, windowed);
  make_old("b");
  cluster.client().open("a").rename("b", Existing::kReplace);
  begin_import("half");

  lose_etcd_and_recover();
  EXPECT_THAT(names(), testing::ElementsAre("b", "events"));
  EXPECT_EQ(state("b"), "new");
  EXPECT_EQ(state("events"), "new");
  EXPECT_EQ(cluster.client().open("events").counters().spec, windowed);
  for (const char* name : {"a", "half"}) expect({"check", name, "new-0"}, 1, "no filter named");
}

class InterruptionWithSpares : public Interruption {
 protected:
  InterruptionWithSpares() : Interruption(3, 2) {}
};

TEST_F(InterruptionWithSpares, ARebalanceDuringAnImportLosesNothing) {
  const auto resting = begin_import("resting");
  const auto writing = begin_import("writing");
  cluster.client().rebalance({.bytes_per_second = 8'000'000});
  cluster.await([](const ClusterStatus& now) {
    return now.rebalance && now.rebalance->bytes_left < now.rebalance->bytes;
  });
  finish_import(*writing);
  cluster.await([](const auto& now) { return !now.rebalance && now.health == Health::kHealthy; });
  finish_import(*resting);

  expect({"cluster", "verify"}, 0, "the replicas agree");
  for (const std::size_t node : {0, 1}) cluster.node(node).kill();
  for (const char* name : {"resting", "writing"}) EXPECT_EQ(state(name), "new") << name;
}

}  // namespace
}  // namespace bloomgrid::test
