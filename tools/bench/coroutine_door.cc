#include <bloomgrid/asio.h>
#include <bloomgrid/client.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <deque>

#include "tools/bench/door.h"
#include "tools/bench/sdk_keys.h"

namespace bloomgrid::bench {
namespace {

namespace asio = boost::asio;

// Each connection is a coroutine that makes one call at a time, and all share one handle.
class CoroutineDoor final : public Door {
 public:
  CoroutineDoor(const ClientOptions& client, const Traffic& traffic)
      : client_(client), keys_(traffic.key_bytes), lanes_(traffic.connections) {
    for (std::size_t connection = 0; connection < lanes_.size(); ++connection) {
      asio::co_spawn(context_, work(connection), [](const std::exception_ptr& failure) {
        if (failure) std::rethrow_exception(failure);
      });
    }
  }

  void create(const std::string& name, const FilterSpec& spec) override {
    client_.create(name, spec);
  }

  void drop(const std::string& name) override { client_.filter(name).drop(); }

  void use(const std::vector<std::string>& names) override {
    for (const std::string& name : names) filters_.push_back(client_.open(name));
  }

  void send(std::size_t connection, std::span<const Request> requests) override {
    Lane& lane = lanes_[connection];
    lane.requests.insert(lane.requests.end(), requests.begin(), requests.end());
    if (auto wake = std::move(lane.wake)) {
      lane.wake.reset();
      std::move (*wake)();
    }
  }

  void receive(const Listener& listener, Clock::time_point deadline) override {
    while (arrived_.empty()) {
      if ((deadline == kNever ? context_.run_one() : context_.run_one_until(deadline)) == 0) return;
    }
    const Arrived next = std::move(arrived_.front());
    arrived_.pop_front();
    listener({next.connection, next.many.empty() ? std::span(&next.one, 1) : std::span(next.many)});
  }

 private:
  struct Arrived {
    std::size_t connection = 0;
    std::uint8_t one = 0;
    std::vector<std::uint8_t> many;
  };

  struct Lane {
    std::deque<Request> requests;
    std::optional<asio::async_result<asio::use_awaitable_t<>, void()>::handler_type>
        wake;  // while it has none
  };

  asio::awaitable<void> work(std::size_t connection) {
    Lane& lane = lanes_[connection];
    const auto sleep = [&lane](auto handler) { lane.wake.emplace(std::move(handler)); };
    for (auto token = asio::use_awaitable;; lane.requests.pop_front()) {
      if (lane.requests.empty())
        co_await asio::async_initiate<decltype(token), void()>(sleep, token);
      const bool adds = lane.requests.front().operation == Operation::kAdd;
      const Filter& filter = filters_[lane.requests.front().filter];
      const std::span keys = keys_.render(lane.requests.front());
      Arrived arrived{connection};
      if (keys.size() > 1) {
        auto pending =
            adds ? async_add_batch(filter, keys, token) : async_contains_batch(filter, keys, token);
        write_flags(co_await std::move(pending), arrived.many);
      } else if (adds) {
        const Added added = co_await async_add(filter, keys.front(), token);
        arrived.one = added == Answer::kSeen ? 0 : 1;
      } else {
        arrived.one = co_await async_contains(filter, keys.front(), token) ? 1 : 0;
      }
      arrived_.push_back(std::move(arrived));
    }
  }

  asio::io_context context_{1};
  Client client_;
  std::vector<Filter> filters_;
  SdkKeys keys_;
  std::vector<Lane> lanes_;
  std::deque<Arrived> arrived_;
};

}  // namespace

std::unique_ptr<Door> open_coroutine_door(const ClientOptions& client, const Traffic& traffic) {
  return std::make_unique<CoroutineDoor>(client, traffic);
}

}  // namespace bloomgrid::bench
