#pragma once

#include <bloomgrid/client_options.h>
#include <bloomgrid/filter_spec.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tools/bench/request.h"

namespace bloomgrid::bench {

// How keys travel to the server.
struct Traffic {
  std::uint32_t batch = 1000;  // keys in a request
  std::uint32_t connections = 4;
  std::uint32_t pipeline = 1;  // requests in flight on a connection
  std::size_t key_bytes = kPhoneNumberBytes;
  std::chrono::milliseconds timeout = std::chrono::seconds(30);  // for any sign of the server

  friend bool operator==(const Traffic&, const Traffic&) = default;
};

// The next answers on one connection, in the order of its keys: 1 for "new" to an add or "maybe"
// to a lookup, else 0. They may begin and end anywhere within a request.
struct Arrival {
  std::size_t connection;
  std::span<const std::uint8_t> answers;
};

// May send more. Returns whether it cares to hear the next arrival in the same wait.
using Listener = std::function<bool(Arrival)>;

// Filters on a server, through one protocol. A door only encodes, carries and decodes: what to
// send and when, timing and checking are the driver's. Every failure is thrown as an Error.
class Door {
 public:
  virtual ~Door() = default;

  // Fails if the name is taken.
  virtual void create(const std::string& name, const FilterSpec& spec) = 0;
  // Also with requests in flight, and after a failure.
  virtual void drop(const std::string& name) = 0;
  // The filters that requests refer to. They exist, and their names are of one length.
  virtual void use(const std::vector<std::string>& names) = 0;

  // Returns without waiting for the server.
  virtual void send(std::size_t connection, std::span<const Request> requests) = 0;
  // Waits for the server, until `deadline` at most; some request must be in flight. The listener
  // hears of arrivals one at a time, perhaps on other threads, but only during this call.
  virtual void receive(const Listener& listener, Clock::time_point deadline) = 0;
};

// Each takes its token and its TLS settings from `client`.

// To any server that has RedisBloom's commands, at HOST:PORT. They cannot choose a layout.
std::unique_ptr<Door> open_resp_door(const std::string& address, const ClientOptions& client,
                                     const Traffic& traffic);

// To a router's HTTP port at HOST:PORT, in JSON batches.
std::unique_ptr<Door> open_http_door(const std::string& address, const ClientOptions& client,
                                     const Traffic& traffic);

// Through the SDK, with a client for each connection.
std::unique_ptr<Door> open_sdk_door(const ClientOptions& client, const Traffic& traffic);

// Through the SDK, with one client, and a coroutine for each connection.
std::unique_ptr<Door> open_coroutine_door(const ClientOptions& client, const Traffic& traffic);

}  // namespace bloomgrid::bench
