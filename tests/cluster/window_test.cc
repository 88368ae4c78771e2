// A filter with a window, in real time, while processes die.

#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"

namespace bloomgrid::test {
namespace {

using Clock = std::chrono::steady_clock;

// Longer than a restart of everything.
constexpr std::chrono::milliseconds kWindow(8000);

// Adds keys, and holds every answer about them to the window's promises. Calls may fail.
class Witness {
 public:
  explicit Witness(Filter filter) : filter_(std::move(filter)) {}

  void add_some() {
    const Keys keys = make_keys(std::to_string(batches_++), 10);
    const Clock::time_point began = Clock::now();
    if (add(filter_, keys).error) return;
    keys_.insert(keys_.end(), keys.begin(), keys.end());
    lives_.resize(keys_.size(), {began + kWindow, Clock::now() + kWindow * 5 / 4});
  }

  // Returns whether every key was answered for.
  bool check_all() {
    const Clock::time_point began = Clock::now();
    const Answers answers = check(filter_, keys_);
    const Clock::time_point ended = Clock::now();
    std::size_t early = 0;
    std::size_t late = 0;
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      early += answers.keys[i] == Answer::kAbsent && ended < lives_[i].present_until ? 1 : 0;
      late += answers.keys[i] == Answer::kMaybe && began > lives_[i].gone_by ? 1 : 0;
    }
    EXPECT_EQ(early, 0U) << "keys are absent within their window";
    EXPECT_EQ(late, 0U) << "keys are present after 1.25 windows";
    present_ = count(answers, Answer::kMaybe);
    return !answers.error;
  }

  // Until that many more rounds of adds and lookups have succeeded.
  void carry_on(int rounds = 10) {
    ASSERT_TRUE(eventually([&] {
      const std::size_t before = keys_.size();
      add_some();
      return check_all() && keys_.size() > before && --rounds == 0;
    }));
  }

  [[nodiscard]] std::size_t present() const { return present_; }

 private:
  struct Life {
    Clock::time_point present_until;
    Clock::time_point gone_by;
  };

  const Filter filter_;
  std::size_t batches_ = 0;
  std::size_t present_ = 0;  // at the latest check
  Keys keys_;
  std::vector<Life> lives_;
};

using Windowed = ClusterTest;

TEST_F(Windowed, KeepsKeysForTheirWindowAndNoLongerThroughKillsAndAFailover) {
  cluster.start_and_init();
  Witness witness(cluster.client().create("events", {.capacity = 100'000,
                                                     .error_rate = 1e-9,
                                                     .partitions = 16,
                                                     .window_millis = kWindow.count()}));
  const std::uint64_t empty = memory_used();
  witness.carry_on();
  EXPECT_GT(memory_used(), empty);

  // Each fault strikes while calls are being made.
  const auto during = [&](const std::function<void()>& fault) {
    const std::jthread calling([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) witness.carry_on(3);
    });
    fault();
  };
  during([&] {
    cluster.node(0).start();
    cluster.await(Health::kHealthy);
  });
  during([&] {
    cluster.node(1).kill();
    await_dropped(1);
  });
  witness.carry_on();
  during([&] {
    cluster.node(1).start();
    cluster.await(Health::kHealthy);
  });
  during([&] {
    cluster.signal_all(SIGKILL);
    cluster.start_all();
    cluster.await(Health::kHealthy);
  });

  EXPECT_TRUE(eventually([&] { return witness.check_all() && witness.present() == 0; }));
  EXPECT_TRUE(eventually([&] { return memory_used() == empty; }));
  cluster.await(Health::kHealthy);
}

}  // namespace
}  // namespace bloomgrid::test
