#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/net/address.h"
#include "common/net/loop.h"
#include "common/net/tls.h"

namespace bloomgrid::net {

// Posts JSON to one HTTP/1.1 server, over a few keep-alive connections. Used on one loop. No
// callback runs inside post(), nor after destruction; a callback may destroy the client.
class HttpClient {
 public:
  struct Request {
    std::string target;
    std::string body;
    std::optional<Duration> limit;  // on the whole call, waiting for a connection included
    // If set, takes the reply's body piece by piece as it arrives.
    std::function<void(std::string_view)> on_body;
  };

  struct Reply {
    unsigned status = 0;
    std::string body;
  };

  HttpClient(Loop& loop, Address address, Tls tls = nullptr);
  ~HttpClient();

  [[nodiscard]] const Address& address() const;
  [[nodiscard]] const Tls& tls() const;
  // Never sends twice. Fails with kUnreachable or kOverloaded if nothing was sent, else with
  // kUnavailable.
  void post(Request request, Callback<Reply> done);

 private:
  class Pool;
  std::shared_ptr<Pool> pool_;
};

}  // namespace bloomgrid::net
