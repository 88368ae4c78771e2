#pragma once

#include <bloomgrid/client_options.h>
#include <bloomgrid/cluster_change.h>
#include <bloomgrid/cluster_status.h>
#include <bloomgrid/overlap.h>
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

// What a restore does about filters that exist.
enum class TakenNames { kRefuse, kSkip, kReplace };

struct BackupSummary {
  std::uint64_t filters = 0;
  std::uint64_t bytes = 0;    // in their files
  std::uint64_t skipped = 0;  // by a backup: half loaded. By a restore: expired, or the name taken.
};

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

  // These make a filter that has its name only once it is whole, and leave nothing if they fail.
  // The union of filters with the same parameters and seed. Throws kInvalid if they differ, and
  // kFull if it would exceed their error rate.
  Filter merge(std::string_view name, const std::vector<std::string>& sources,
               Existing existing = Existing::kKeep) const;
  Filter copy(std::string_view from, std::string_view to,
              Existing existing = Existing::kKeep) const {
    return merge(to, {std::string(from)}, existing);
  }
  // From all of `input`, which Filter::export_to or BloomFilter::save wrote. Throws kDamaged.
  Filter import(std::string_view name, std::istream& input, Existing existing = Existing::kKeep,
                const OnProgress& progress = {}) const;

  // Of two filters with the same parameters and seed, which have not grown.
  [[nodiscard]] Overlap overlap(std::string_view first, std::string_view second) const;

  // Exports every filter to a new or empty folder, with every add acknowledged before the call.
  BackupSummary backup(const std::filesystem::path& folder, const OnProgress& progress = {}) const;
  // Checks the whole backup, then imports each filter. By default it changes nothing, and throws
  // kExists, if any of their names is taken.
  BackupSummary restore(const std::filesystem::path& folder, TakenNames taken = TakenNames::kRefuse,
                        const OnProgress& progress = {}) const;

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
  std::vector<ReplicaCheck> verify(bool repair, const OnProgress& progress = {}) const;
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
