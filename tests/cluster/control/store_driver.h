#pragma once

#include <future>
#include <mutex>

#include "cluster/control/store.h"
#include "common/net/loop.h"

namespace bloomgrid::test {

// A store's handle on a loop of its own, with calls that wait for their results.
class StoreDriver {
 public:
  explicit StoreDriver(const std::function<std::unique_ptr<cluster::Store>(net::Loop&)>& open);
  // Over etcd.
  explicit StoreDriver(const std::string& urls);
  ~StoreDriver();

  Result<std::optional<cluster::Entry>> get(const std::string& key);
  Result<std::vector<cluster::Entry>> list(const std::string& prefix);
  Result<std::optional<cluster::Revision>> commit(const cluster::Transaction& transaction);
  Result<bool> claim(const std::string& key, std::chrono::seconds ttl);

  // These throw if the store fails.
  std::optional<std::string> value(const std::string& key);
  cluster::Revision write(std::vector<cluster::Transaction::Write> writes);
  cluster::Revision put(const std::string& key, const std::string& value);

  void watch();
  // How often the watch has named `key`, or has said that any may have changed.
  [[nodiscard]] std::size_t hints(const std::optional<std::string>& key);

  // Runs start(store, done) on the loop.
  template <typename T, typename Start>
  std::future<Result<T>> begin(Start start) {
    const auto promise = std::make_shared<std::promise<Result<T>>>();
    loop_.run_and_wait([&] {
      inside_call_ = true;
      start(*store_, [this, promise](Result<T> result) {
        promise->set_value(inside_call_ ? Error(ErrorCode::kInvalid, "answered inside the call")
                                        : std::move(result));
      });
      inside_call_ = false;
    });
    return promise->get_future();
  }

 private:
  net::Loop loop_;
  std::unique_ptr<cluster::Store> store_;
  bool inside_call_ = false;
  std::mutex mutex_;
  std::vector<std::optional<std::string>> hints_;
};

}  // namespace bloomgrid::test
