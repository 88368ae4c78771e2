#pragma once

#include <bloomgrid/error.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace bloomgrid::net {

// A connection, used on its loop only. One read and one write may be under way at a time.
// Callbacks never run inside the call. Destroying the stream closes it, and none runs after that.
class Stream {
 public:
  virtual ~Stream() = default;

  // `done` gets the number of bytes read: 0 once the peer has finished or the connection is lost.
  virtual void read_some(std::span<char> buffer, std::function<void(std::size_t)> done) = 0;
  // `done` gets false if the connection was lost before all of `bytes` were written.
  virtual void write(std::span<const char> bytes, std::function<void(bool)> done) = 0;
  // How many bytes a server now keeps for this connection: input that it has yet to answer, and
  // output not yet sent. 0 means that it is idle. The budget may end the connection for it.
  virtual void hold(std::size_t bytes) = 0;
  // Says that an answer is being worked on, so that a read which waits meanwhile does not make the
  // peer slow. A server that does not read while it works need not call it. Wrappers forward it.
  virtual void set_working(bool working) = 0;
};

// Speaks some protocol on the connections that it is given, and closes them when destroyed. Used
// on one loop.
class Server {
 public:
  virtual ~Server() = default;

  virtual void accept(std::shared_ptr<Stream> stream) = 0;
  // What to send to a client that is turned away before it has said anything.
  [[nodiscard]] virtual std::string refusal(const Error& /*why*/) const { return {}; }
};

}  // namespace bloomgrid::net
