#pragma once

#include <deque>

#include "cluster/control/etcd_json.h"
#include "common/net/http_client.h"

namespace bloomgrid::cluster::etcd {

// Calls etcd's v3 JSON gateway, staying with one endpoint until it fails. Used on one loop.
class Gateway {
 public:
  // For each endpoint that a call tries.
  static constexpr auto kPatience = std::chrono::seconds(2);

  struct Method {
    const char* path;
    bool repeatable;  // if not, it is never sent again once it may have arrived
  };
  static constexpr Method kRange{"/v3/kv/range", true};
  static constexpr Method kTxn{"/v3/kv/txn", false};
  static constexpr Method kGrant{"/v3/lease/grant", true};
  static constexpr Method kKeepAlive{"/v3/lease/keepalive", true};

  Gateway(net::Loop& loop, const std::vector<net::Address>& endpoints, const net::Tls& tls);

  // The one that the next call will try first.
  [[nodiscard]] const net::HttpClient& endpoint() const { return endpoints_[current_]; }

  // Yields read(reply). An Error that `read` throws counts as a failure of the endpoint.
  template <typename T, typename Read>
  void call(Method method, const json::object& request, Read read, Callback<T> done) {
    const auto value = std::make_shared<std::optional<T>>();
    start(
        method, request, [value, read](const json::value& reply) { value->emplace(read(reply)); },
        [value, done = std::move(done)](const Status& status) {
          done(status.ok() ? Result<T>(std::move(**value)) : status.error());
        });
  }

 private:
  using Reader = std::function<void(const json::value&)>;
  struct Call;

  void start(Method method, const json::object& request, Reader read, Callback<Ok> done);
  void send(const std::shared_ptr<Call>& call, std::size_t endpoint);
  void failed(const std::shared_ptr<Call>& call, std::size_t endpoint, const Error& error);

  net::Loop& loop_;
  std::deque<net::HttpClient> endpoints_;
  std::size_t current_ = 0;
  bool out_of_reach_ = false;  // as the log last said
  Instant quiet_until_;        // about refusals
};

}  // namespace bloomgrid::cluster::etcd
