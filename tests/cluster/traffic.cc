#include "tests/cluster/traffic.h"

#include <algorithm>

#include "tests/support/eventually.h"

namespace bloomgrid::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kBatchKeys = 50;
constexpr auto kRest = std::chrono::milliseconds(10);

std::vector<std::string_view> views(const Keys& keys) { return {keys.begin(), keys.end()}; }

}  // namespace

Keys make_keys(std::string_view prefix, std::size_t count) {
  Keys keys;
  while (keys.size() < count)
    keys.push_back(std::string(prefix) + "-" + std::to_string(keys.size()));
  return keys;
}

Answers add(const Filter& filter, const Keys& keys) { return filter.add_batch(views(keys)).get(); }

Answers check(const Filter& filter, const Keys& keys) {
  return filter.contains_batch(views(keys)).get();
}

std::size_t count(const Answers& answers, Answer answer) {
  return std::ranges::count(answers.keys, answer);
}

std::string failure(const Answers& answers) { return answers.error ? answers.error->what() : ""; }

Traffic::Traffic(const TestCluster& cluster, const std::string& filter)
    : writer_(cluster.client(0).open(filter)),
      reader_(cluster.client(1).open(filter)),
      adding_(repeat(&Traffic::add_batch)),
      checking_(repeat(&Traffic::check_old_keys)) {}

std::jthread Traffic::repeat(void (Traffic::*step)()) {
  return std::jthread([this, step](const std::stop_token& token) {
    for (; !token.stop_requested(); std::this_thread::sleep_for(kRest)) (this->*step)();
  });
}

void Traffic::add_batch() {
  const Keys keys = make_keys(std::to_string(batches_++), kBatchKeys);
  const Answers added = timed(adds_, add, writer_, keys);
  // Each key is added once, so "seen" would be a retry meeting its own first attempt.
  EXPECT_EQ(count(added, Answer::kSeen), 0U);
  if (added.error) return;
  timed(lookups_, check, reader_, keys);
  const std::lock_guard lock(mutex_);
  acknowledged_.insert(acknowledged_.end(), keys.begin(), keys.end());
}

void Traffic::check_old_keys() {
  Keys keys;
  std::unique_lock lock(mutex_);
  while (keys.size() < std::min(kBatchKeys, acknowledged_.size())) {
    keys.push_back(acknowledged_[(cursor_ += 7919) % acknowledged_.size()]);
  }
  lock.unlock();
  if (!keys.empty()) timed(lookups_, check, reader_, keys);
}

Answers Traffic::timed(Tally& tally, decltype(add) call, const Filter& filter, const Keys& keys) {
  const Clock::time_point began = Clock::now();
  Answers answers = call(filter, keys);
  EXPECT_EQ(failure(answers), "");
  EXPECT_EQ(count(answers, Answer::kAbsent), 0U) << "acknowledged keys are absent";
  const std::lock_guard lock(mutex_);
  tally.successes += answers.error ? 0 : 1;
  tally.longest = std::max(tally.longest, Clock::now() - began);
  return answers;
}

void Traffic::await_progress() {
  const auto successes = [this] {
    const std::lock_guard lock(mutex_);
    return adds_.successes;  // each is followed by a lookup
  };
  const std::size_t goal = successes() + 20;
  if (!eventually([&] { return successes() >= goal; })) throw std::runtime_error("adds are stuck");
}

Keys Traffic::stop() {
  adding_ = {};
  checking_ = {};
  const auto seconds = [](const Tally& it) { return std::chrono::duration<double>(it.longest); };
  std::printf("longest pause: adds %.2f s, lookups %.2f s (%zu keys)\n", seconds(adds_).count(),
              seconds(lookups_).count(), acknowledged_.size());
  return acknowledged_;
}

void ClusterTest::TearDown() {
  if (HasFailure()) std::fputs(cluster.logs().c_str(), stdout);
}

Filter ClusterTest::start(const ClusterSpec& spec, const FilterSpec& filter) {
  cluster.start_and_init(spec);
  Filter made = cluster.client().create("keys", filter);
  EXPECT_EQ(failure(add(made, make_keys("first", 100))), "");
  return made;
}

Traffic& ClusterTest::start_traffic(const ClusterSpec& spec) {
  start(spec);
  Traffic& traffic = traffic_.emplace(cluster, "keys");
  traffic.await_progress();
  return traffic;
}

Keys ClusterTest::finish_traffic() {
  if (!traffic_) throw std::logic_error("there is no traffic");
  traffic_->await_progress();
  Keys keys = traffic_->stop();
  expect_present(keys);
  return keys;
}

void ClusterTest::expect_present(const Keys& keys) {
  for (std::size_t router = 0; router < TestCluster::kRouters; ++router) {
    const Answers answers = check(cluster.client(router).open("keys"), keys);
    EXPECT_EQ(count(answers, Answer::kMaybe), keys.size()) << failure(answers);
  }
}

void ClusterTest::await_dropped(std::size_t node) {
  cluster.await([&](const ClusterStatus& status) {
    return std::ranges::none_of(status.nodes, [&](const NodeStatus& it) {
      return it.address == cluster.node_address(node) && it.slots > 0;
    });
  });
}

void ClusterTest::leave_only(std::size_t node) {
  for (const std::size_t other : {(node + 1) % 3, (node + 2) % 3}) cluster.node(other).kill();
}

}  // namespace bloomgrid::test
