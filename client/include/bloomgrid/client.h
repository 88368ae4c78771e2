#pragma once

#include <bloomgrid/answer.h>
#include <bloomgrid/cluster_change.h>
#include <bloomgrid/cluster_status.h>
#include <bloomgrid/error.h>
#include <bloomgrid/filter_info.h>
#include <bloomgrid/filter_spec.h>
#include <bloomgrid/limits.h>

#include <chrono>
#include <functional>
#include <future>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// The Bloomgrid SDK. Every class is thread-safe, and every failure is a bloomgrid::Error.
namespace bloomgrid {

namespace client {
class Session;
struct Handle;
}  // namespace client

struct ClientOptions {
  // Routers, as HOST:PORT. They are tried in turn.
  std::vector<std::string> servers = {"127.0.0.1:7400"};
  // For each call, its retries included.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
};

// A filter, by name. It stays right when someone else clears the filter or makes it anew.
// Copies are cheap, and keep the connection open.
class Filter {
 public:
  // kNew, kSeen or kStored, once the key is durable.
  Answer add(std::string_view key) const;
  // False only if the key was certainly never added.
  [[nodiscard]] bool contains(std::string_view key) const;

  // Batches of at most limits::kKeysPerCall. They return at once and are done with `keys` by
  // then, so several can be in flight; batches that one thread starts are decided in that order.
  // The future never throws: a failure is in Answers::error. After a kStale, open the filter anew.
  [[nodiscard]] std::future<Answers> add_batch(std::span<const std::string_view> keys) const;
  [[nodiscard]] std::future<Answers> contains_batch(std::span<const std::string_view> keys) const;

  // With estimates, which read every bit of the filter.
  [[nodiscard]] FilterInfo info() const;
  // Forgets every key, and keeps the parameters.
  void clear() const;
  void drop() const;

 private:
  friend class Client;
  explicit Filter(std::shared_ptr<client::Handle> handle) : handle_(std::move(handle)) {}

  std::shared_ptr<client::Handle> handle_;
};

// A connection to a cluster, with one thread of its own. It connects on first use.
class Client {
 public:
  explicit Client(ClientOptions options = {});

  // Throws kExists if the name is taken.
  Filter create(std::string_view name, const FilterSpec& spec) const;
  // Throws kNotFound if no filter has that name.
  [[nodiscard]] Filter open(std::string_view name) const;
  // Every filter in order of name, without estimates.
  [[nodiscard]] std::vector<FilterInfo> list() const;

  // Makes a cluster of the nodes that are running. Throws kExists if there is one.
  void init_cluster(const ClusterSpec& spec) const;
  [[nodiscard]] ClusterStatus cluster_status() const;

  // Plans moves and, unless it is a dry run, has the cluster start on them; cluster_status() shows
  // their progress. Throws kInvalid or kNoMemory, naming the blocker.
  RebalancePlan rebalance(const RebalanceSpec& spec) const;
  // Leaves each slot on the nodes that have it now.
  void cancel_rebalance() const;
  // Forgets a node, by id or address, that has been drained or is down for good. Throws kExists
  // if it is running and holds slots.
  void remove_node(std::string_view node) const;
  // Compares all replicas; with `repair`, each takes the bits that it lacks. `progress` is called
  // now and then with the share that is done.
  std::vector<ReplicaCheck> verify(bool repair,
                                   const std::function<void(double)>& progress = {}) const;
  // Rebuilds the slot map and the catalog from the nodes.
  Recovery recover(const RecoverSpec& spec) const;

 private:
  std::shared_ptr<client::Session> session_;
};

}  // namespace bloomgrid
