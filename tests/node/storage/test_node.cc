#include "tests/node/storage/test_node.h"

#include <chrono>
#include <thread>

namespace bloomgrid::test {
namespace {

std::future<Status> begin(node::Journal& journal, void (node::Journal::*call)(Callback<Ok>)) {
  const auto outcome = std::make_shared<std::promise<Status>>();
  (journal.*call)([outcome](Status status) { outcome->set_value(std::move(status)); });
  return outcome->get_future();
}

}  // namespace

TestNode::TestNode(const Image& image) {
  write_image(image, folder_.path());
  disk_ = std::make_unique<FaultyDisk>(folder_.path());
  options_ = {.folder = folder_.path(), .max_memory_bytes = 256 << 20, .env = disk_->env()};
}

void TestNode::start(std::uint64_t min_checkpoint_bytes) {
  stop();
  options_.min_checkpoint_bytes = min_checkpoint_bytes;
  storage_ = std::make_unique<node::Storage>(options_);
}

std::future<Status> TestNode::begin_sync() { return begin(journal(), &node::Journal::sync); }

std::future<Status> TestNode::begin_checkpoint() {
  return begin(journal(), &node::Journal::checkpoint);
}

void TestNode::create(FilterId filter, std::uint64_t capacity, std::uint32_t partitions) {
  holdings().open_partitions(whole_filter(filter, capacity, partitions));
  sync();
}

void TestNode::add(FilterId filter, std::uint64_t seed, std::size_t count) {
  *journal().admit();
  add_keys(holdings(), filter, random_keys(seed, count));
  sync();
}

std::size_t state_of(const Image& image) {
  TestNode node(image);
  node.start();
  return node.state();
}

std::vector<std::string> files_in(const Image& image, const std::string& prefix,
                                  const std::string& suffix) {
  std::vector<std::string> paths;
  for (const auto& [path, bytes] : image) {
    if (path.starts_with(prefix) && path.ends_with(suffix)) paths.push_back(path);
  }
  return paths;
}

bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 3000; ++tries) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

}  // namespace bloomgrid::test
