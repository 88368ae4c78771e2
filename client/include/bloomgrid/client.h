#pragma once

#include <bloomgrid/client_options.h>
#include <bloomgrid/cluster_change.h>
#include <bloomgrid/cluster_status.h>
#include <bloomgrid/remote_filter.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

// The Bloomgrid SDK. Every class is thread-safe unless it says otherwise, and every failure is a
// bloomgrid::Error.
namespace bloomgrid {

namespace client {
class Session;
}

// A connection to a cluster, with one thread of its own. It connects on first use. Copies share it.
class Client {
 public:
  explicit Client(ClientOptions options = {});

  // A handle on a name, which need not exist yet. It makes no call.
  [[nodiscard]] Filter filter(std::string_view name, FilterOptions options = {}) const;
  // Throws kNotFound if no filter has that name.
  [[nodiscard]] Filter open(std::string_view name, FilterOptions options = {}) const;
  // Throws kExists if the name is taken.
  Filter create(std::string_view name, const FilterSpec& spec, const HashSpec& hash = {}) const;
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

// What a YAML file says:
//
//   servers: [router1:7400, router2:7400]
//   timeout: 5s
//   bloom-filter:
//     name: phones
//     expectedInsertions: 1.4e9
//     falseProbability: 0.002
struct Config {
  ClientOptions client;
  std::string name;
  std::uint64_t expected_insertions = 20'000;
  double false_probability = 0.01;
  FilterOptions filter;

  // Throws kInvalid, naming the file, the line and the cause. An unknown key is an error.
  static Config load(const std::filesystem::path& file);
};

// Connects, and makes the filter unless it exists. One that exists with other parameters is used as
// it is; Filter::try_init says whether they match.
Filter connect(const Config& config);

}  // namespace bloomgrid
