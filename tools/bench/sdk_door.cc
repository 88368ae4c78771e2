#include <bloomgrid/client.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <utility>

#include "tools/bench/door.h"
#include "tools/bench/sdk_keys.h"

namespace bloomgrid::bench {
namespace {

// The listener runs in the clients' callbacks, so that an answer leads to the next request with no
// switch of threads: on one core, those would cost as much as the keys.
class SdkDoor final : public Door {
 public:
  SdkDoor(const ClientOptions& client, const Traffic& traffic)
      : keys_(traffic.key_bytes), calls_(traffic.connections), filters_(traffic.connections) {
    for (std::uint32_t i = 0; i < traffic.connections; ++i) clients_.emplace_back(client);
  }

  void create(const std::string& name, const FilterSpec& spec) override {
    clients_.front().create(name, spec);
  }

  void drop(const std::string& name) override { clients_.front().filter(name).drop(); }

  void use(const std::vector<std::string>& names) override {
    for (std::size_t connection = 0; connection < clients_.size(); ++connection) {
      for (const std::string& name : names) {
        filters_[connection].push_back(clients_[connection].open(name));
      }
    }
  }

  void send(std::size_t connection, std::span<const Request> requests) override {
    for (const Request& request : requests) {
      const auto done = [this, &call = calls_[connection].emplace_back(connection)](Answers got) {
        const std::lock_guard lock(mutex_);
        call.answers = std::move(got);
        deliver(call.connection);
      };
      const Filter& filter = filters_[connection][request.filter];
      const std::span keys = keys_.render(request);
      request.operation == Operation::kAdd ? filter.add_batch(keys, done)
                                           : filter.contains_batch(keys, done);
    }
  }

  void receive(const Listener& listener, Clock::time_point deadline) override {
    std::unique_lock lock(mutex_);
    listener_ = &listener;
    for (std::size_t connection = 0; connection < calls_.size(); ++connection) deliver(connection);
    listener_left_.wait_until(lock, deadline, [this] { return listener_ == nullptr; });
    listener_ = nullptr;
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  struct Call {
    explicit Call(std::size_t on) : connection(on) {}

    std::size_t connection;
    std::optional<Answers> answers;
  };

  // In order, so a call that overtakes an older one on its connection is timed as if it had not.
  void deliver(std::size_t connection) {
    std::deque<Call>& calls = calls_[connection];
    while (listener_ != nullptr && !calls.empty()) {
      const std::optional<Answers> answers = std::exchange(calls.front().answers, std::nullopt);
      if (!answers) return;
      calls.pop_front();
      try {
        write_flags(*answers, flags_);
        if ((*listener_)({connection, flags_})) continue;
      } catch (...) {
        failure_ = std::current_exception();
      }
      listener_ = nullptr;
      listener_left_.notify_one();
    }
  }

  // While there is a listener, the mutex guards everything; otherwise only each call's answers.
  std::mutex mutex_;
  std::condition_variable listener_left_;
  const Listener* listener_ = nullptr;
  std::exception_ptr failure_;
  SdkKeys keys_;
  std::vector<std::uint8_t> flags_;
  std::vector<std::deque<Call>> calls_;  // by connection, oldest first
  // Last, because their ends call back.
  std::vector<Client> clients_;               // by connection
  std::vector<std::vector<Filter>> filters_;  // likewise
};

}  // namespace

std::unique_ptr<Door> open_sdk_door(const ClientOptions& client, const Traffic& traffic) {
  return std::make_unique<SdkDoor>(client, traffic);
}

}  // namespace bloomgrid::bench
