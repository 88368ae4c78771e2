#pragma once

#include <bloomgrid/remote_filter.h>

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>
#include <exception>

// A filter's calls for any Asio completion token: a callback, use_future, use_awaitable. A handler
// runs on its own executor, never on the client's thread. Keys are copied at once. Calls cannot be
// cancelled; the client's timeout bounds them.
namespace bloomgrid {
namespace detail {

// Turns a move-only handler into a function that posts its arguments to it. A filter calls each
// callback exactly once, so a plain pointer can own it, and std::function then allocates nothing.
template <typename Handler>
auto posting_to(Handler handler) {
  // For a handler with no executor, newer Asio would choose one that runs it on the spot.
  auto work = boost::asio::make_work_guard(handler, boost::asio::system_executor());
  struct Waiting {
    decltype(work) work_guard;
    Handler handler;
  };
  return [pointer = new Waiting{std::move(work), std::move(handler)}](auto... result) {
    std::unique_ptr<Waiting> waiting(pointer);
    // Or the handler could finish, and its context be destroyed, before post() has returned.
    const auto posting = waiting->work_guard;
    boost::asio::post(posting.get_executor(),
                      [waiting = std::move(waiting), ... result = std::move(result)]() mutable {
                        std::move(waiting->handler)(std::move(result)...);
                      });
  };
}

template <typename Value, typename Token, typename Start>
auto async_key(const Filter& filter, const Key& key, Token&& token, Start start) {
  const auto initiate = [start](auto handler, const Filter& on, const std::string& bytes) {
    start(on, bytes, [done = posting_to(std::move(handler))](Answer answer, const Error* error) {
      std::exception_ptr failure = error == nullptr ? nullptr : std::make_exception_ptr(*error);
      if constexpr (std::same_as<Value, Added>) {
        done(std::move(failure), Added{answer});
      } else {
        done(std::move(failure), answer != Answer::kAbsent);
      }
    });
  };
  return boost::asio::async_initiate<Token, void(std::exception_ptr, Value)>(
      initiate, token, filter, std::string(key.bytes()));
}

template <typename Token, typename Start>
auto async_batch(const Filter& filter, KeyList keys, Token&& token, Start start) {
  const auto initiate = [start](auto handler, const Filter& on, KeyList list) {
    start(on, std::move(list), posting_to(std::move(handler)));
  };
  return boost::asio::async_initiate<Token, void(Answers)>(initiate, token, filter,
                                                           std::move(keys));
}

}  // namespace detail

// Completes with (std::exception_ptr, Added).
template <typename Token>
auto async_add(const Filter& filter, const Key& key, Token&& token) {
  return detail::async_key<Added>(
      filter, key, std::forward<Token>(token),
      [](const Filter& on, auto& bytes, auto done) { on.add(bytes, std::move(done)); });
}

// Completes with (std::exception_ptr, bool). Beside a failure the value is true, never "absent".
template <typename Token>
auto async_contains(const Filter& filter, const Key& key, Token&& token) {
  return detail::async_key<bool>(
      filter, key, std::forward<Token>(token),
      [](const Filter& on, auto& bytes, auto done) { on.contains(bytes, std::move(done)); });
}

// These complete with (Answers).
template <typename Token>
auto async_add_batch(const Filter& filter, KeyList keys, Token&& token) {
  return detail::async_batch(filter, std::move(keys), std::forward<Token>(token),
                             [](const Filter& on, KeyList list, auto done) {
                               on.add_batch(std::move(list), std::move(done));
                             });
}

template <typename Token>
auto async_contains_batch(const Filter& filter, KeyList keys, Token&& token) {
  return detail::async_batch(filter, std::move(keys), std::forward<Token>(token),
                             [](const Filter& on, KeyList list, auto done) {
                               on.contains_batch(std::move(list), std::move(done));
                             });
}

}  // namespace bloomgrid
