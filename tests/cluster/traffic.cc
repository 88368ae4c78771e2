#include "tests/cluster/traffic.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "tests/support/eventually.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kBatchKeys = 50;
constexpr auto kRest = std::chrono::milliseconds(10);

std::vector<std::string_view> views(const Keys& keys) { return {keys.begin(), keys.end()}; }

}  // namespace

std::optional<std::uint64_t> asked_capacity() {
  const char* asked = std::getenv("BLOOMGRID_TEST_CAPACITY");  // NOLINT(concurrency-mt-unsafe)
  if (asked == nullptr) return std::nullopt;
  return static_cast<std::uint64_t>(std::stod(asked));
}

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
    : resp_ports_{cluster.resp_port(0), cluster.resp_port(1)},
      exact_(true),
      name_(filter),
      writer_(cluster.client(0).open(filter)),
      reader_(cluster.client(1).open(filter)),
      adding_(repeat(&Traffic::add_batch)),
      checking_(repeat(&Traffic::check_old_keys)) {}

Traffic::Traffic(const Client& client, const std::string& filter)
    : writer_(client.open(filter)),
      reader_(writer_),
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
  EXPECT_EQ(exact_ ? count(added, Answer::kSeen) : 0, 0U);
  if (added.error) return;
  timed(lookups_, check, reader_, keys);
  acknowledge(keys);
}

void Traffic::add_redis_client() {
  for (const std::uint16_t port : resp_ports_) redis_.emplace_back(port);
  adding_over_resp_ = repeat(&Traffic::add_redis_batch);
}

void Traffic::add_redis_batch() {
  const Keys keys = make_keys(std::to_string(batches_++), kBatchKeys);
  std::string ones = "*" + std::to_string(keys.size()) + "\r\n";
  for (std::size_t i = 0; i < keys.size(); ++i) ones += ":1\r\n";
  const auto ask = [&](Tally& tally, Socket& socket, Words words) {
    words.insert(words.end(), keys.begin(), keys.end());
    const Clock::time_point began = Clock::now();
    const std::string reply = socket.ask(words);
    record(tally, began, reply == ones);
    EXPECT_EQ(reply, ones) << words.front();
    return reply == ones;
  };
  if (!ask(adds_, redis_[0], {"BF.MADD", name_})) return;
  ask(lookups_, redis_[1], {"BF.MEXISTS", name_});
  acknowledge(keys);
}

void Traffic::acknowledge(const Keys& keys) {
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
  record(tally, began, !answers.error);
  return answers;
}

void Traffic::record(Tally& tally, Clock::time_point began, bool success) {
  const std::chrono::duration<double> took = Clock::now() - began;
  const std::lock_guard lock(mutex_);
  tally.successes += success ? 1 : 0;
  tally.seconds.push_back(took.count());
}

void Traffic::report(std::string_view phase) {
  const std::lock_guard lock(mutex_);
  std::cout << phase << ":";
  for (const auto& [name, tally] : {std::pair("adds", &adds_), std::pair("lookups", &lookups_)}) {
    std::vector<double> seconds = std::exchange(tally->seconds, {});
    if (seconds.empty()) continue;
    std::ranges::sort(seconds);
    std::printf(" %zu %s, p99 %.1f ms, longest %.2f s;", seconds.size(), name,
                1000 * seconds[seconds.size() * 99 / 100], seconds.back());
  }
  std::cout << " " << acknowledged_.size() << " keys so far" << std::endl;
}

void Traffic::await_progress() {
  const auto successes = [this] {
    const std::lock_guard lock(mutex_);
    return adds_.successes;  // each is followed by a lookup
  };
  const std::size_t goal = successes() + 20;
  if (!eventually([&] { return successes() >= goal; })) throw std::runtime_error("adds are stuck");
}

Keys Traffic::acknowledged() {
  const std::lock_guard lock(mutex_);
  return acknowledged_;
}

Keys Traffic::stop() {
  adding_ = {};
  checking_ = {};
  adding_over_resp_ = {};
  report("calls");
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
  return begin_traffic();
}

Traffic& ClusterTest::begin_traffic() {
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

Words ClusterTest::command(Words words) const {
  words.insert(words.begin(), bloomgrid_binary());
  words.push_back("--server=" + cluster.router_address(0) + "," + cluster.router_address(1));
  return words;
}

void ClusterTest::expect(Words words, int status, std::string_view text) const {
  const Outcome outcome = run(command(std::move(words)));
  EXPECT_EQ(outcome.status, status) << outcome.out << outcome.err;
  EXPECT_THAT(outcome.out + outcome.err, testing::HasSubstr(text));
}

void ClusterTest::expect_present(const Keys& keys, const std::string& filter) {
  for (std::size_t router = 0; router < TestCluster::kRouters; ++router) {
    const Filter opened = cluster.client(router).open(filter);
    const std::vector<std::string_view> all = views(keys);
    for (std::span rest(all); !rest.empty();) {
      const auto batch = rest.first(std::min<std::size_t>(rest.size(), limits::kKeysPerCall));
      const Answers answers = opened.contains_batch(batch).get();
      EXPECT_EQ(count(answers, Answer::kMaybe), batch.size()) << failure(answers);
      rest = rest.subspan(batch.size());
    }
  }
}

void ClusterTest::await_dropped(std::size_t node) {
  cluster.await([&](const ClusterStatus& status) {
    return std::ranges::none_of(status.nodes, [&](const NodeStatus& it) {
      return it.address == cluster.node_address(node) && it.slots > 0;
    });
  });
}

std::uint64_t ClusterTest::memory_used() const {
  std::uint64_t bytes = 0;
  for (const NodeStatus& node : cluster.client(1).cluster_status().nodes) bytes += node.memory_used;
  return bytes;
}

void ClusterTest::lose_etcd_and_recover() {
  cluster.signal_all(SIGKILL);
  cluster.etcd().kill();
  std::filesystem::remove_all(cluster.etcd_data());
  cluster.etcd().start();
  for (const std::size_t node : {0, 1, 2}) cluster.node(node).launch();
  for (const std::size_t node : {0, 1, 2}) cluster.node(node).await_log("not serving");
  for (const std::size_t router : {0, 1}) cluster.router(router).start();
  cluster.await([](const ClusterStatus& now) { return now.reason.ends_with("cluster recover\""); });
  expect({"cluster", "recover"}, 0, "recovered");
  cluster.await(Health::kHealthy);
}

void ClusterTest::leave_only(std::size_t node) {
  for (const std::size_t other : {(node + 1) % 3, (node + 2) % 3}) cluster.node(other).kill();
}

}  // namespace bloomgrid::test
