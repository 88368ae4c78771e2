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

// Each request is a coroutine, and all share one handle.
class CoroutineDoor final : public Door {
 public:
  CoroutineDoor(const std::vector<std::string>& servers, const Traffic& traffic)
      : client_({.servers = servers, .timeout = traffic.timeout}), keys_(traffic.key_bytes) {}

  ~CoroutineDoor() override {
    for (stopping_ = true; in_flight_ > 0;) context_.run_one();
  }

  void create(const std::string& name, const FilterSpec& spec) override {
    filter_ = client_.create(name, spec);
  }

  void drop() override { filter_->drop(); }

  void send(std::size_t connection, std::span<const Request> requests) override {
    for (const Request& request : requests) {
      ++in_flight_;
      asio::co_spawn(context_, call(connection, request),
                     [this](const std::exception_ptr& failure) {
                       --in_flight_;
                       if (failure && !stopping_) std::rethrow_exception(failure);
                     });
    }
  }

  Arrival receive() override {
    if (std::exchange(lent_, true)) arrived_.pop_front();
    while (arrived_.empty()) context_.run_one();
    const Arrived& next = arrived_.front();
    return {next.connection, next.many.empty() ? std::span(&next.one, 1) : std::span(next.many)};
  }

 private:
  struct Arrived {
    std::size_t connection = 0;
    std::uint8_t one = 0;
    std::vector<std::uint8_t> many;
  };

  asio::awaitable<void> call(std::size_t connection, Request request) {
    const bool adds = request.operation == Operation::kAdd;
    const std::span keys = keys_.render(request);
    Arrived arrived{connection};
    if (keys.size() > 1) {
      auto pending = adds ? async_add_batch(*filter_, keys, asio::use_awaitable)
                          : async_contains_batch(*filter_, keys, asio::use_awaitable);
      write_flags(co_await std::move(pending), arrived.many);
    } else if (adds) {
      const Added added = co_await async_add(*filter_, keys.front(), asio::use_awaitable);
      arrived.one = added == Answer::kSeen ? 0 : 1;
    } else {
      arrived.one = co_await async_contains(*filter_, keys.front(), asio::use_awaitable) ? 1 : 0;
    }
    arrived_.push_back(std::move(arrived));
  }

  asio::io_context context_{1};
  asio::executor_work_guard<asio::io_context::executor_type> busy_{context_.get_executor()};
  Client client_;
  std::optional<Filter> filter_;
  SdkKeys keys_;
  std::deque<Arrived> arrived_;
  bool lent_ = false;  // the caller has the first of those
  std::size_t in_flight_ = 0;
  bool stopping_ = false;
};

}  // namespace

std::unique_ptr<Door> open_coroutine_door(const std::vector<std::string>& servers,
                                          const Traffic& traffic) {
  return std::make_unique<CoroutineDoor>(servers, traffic);
}

}  // namespace bloomgrid::bench
