#include <fmt/core.h>

#include <memory>

#include "common/base/numbers.h"
#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"

namespace bloomgrid::tools {
namespace {

constexpr int kExitDegraded = 3;
constexpr int kExitUnavailable = 4;

void print_status(const ClusterStatus& status) {
  Table table = {
      {"ADDRESS", "ID", "ZONE", "STATE", "SLOTS", "PRIMARY", "MEMORY", "DISK", "VERSION"}};
  std::string details;
  for (const NodeStatus& node : status.nodes) {
    const auto if_known = [&](const std::string& text) {
      return node.state == NodeState::kDown ? "-" : text;
    };
    table.push_back(
        {node.address, fmt::format("{:08x}", node.id >> 32), node.zone.empty() ? "-" : node.zone,
         name_of(node.state), fmt::format("{}/{}", node.slots, node.wanted_slots),
         std::to_string(node.primaries),
         if_known(format_bytes(node.memory_used) + " of " + format_bytes(node.memory_limit)),
         if_known(format_bytes(node.disk_used)), if_known(node.version)});
    if (!node.detail.empty()) details += fmt::format("{}: {}\n", node.address, node.detail);
  }
  if (const auto& it = status.rebalance) {
    details += fmt::format("rebalancing: {} and {} to go{}\n", count_of(it->slots_left, "slot"),
                           format_bytes(it->bytes_left),
                           it->blocker.empty() ? "" : "; blocked: " + it->blocker);
  }
  for (const std::string& name : status.filters_with_losses) {
    details += quote(name) + " has lost partitions, which answer \"maybe\" until it is cleared\n";
  }
  if (!status.nodes.empty()) print_table(table);
  print(fmt::format("{}{}: {}\n", details, name_of(status.health), status.reason));
}

void show_status(const ClientSettings& settings) {
  const ClusterStatus status = Client(settings.connection).cluster_status();
  settings.json ? print(json_line(status_json(status))) : print_status(status);
  if (status.health == Health::kHealthy) return;
  throw ExitWith(status.health == Health::kDegraded ? kExitDegraded : kExitUnavailable);
}

Command status_command() {
  auto settings = std::make_shared<ClientSettings>();
  return {.name = "status",
          .summary = "Show each node, and whether the cluster is healthy",
          .details = R"(Exit status:
  0  healthy: every slot has all its replicas in sync
  3  degraded: every key can be added and looked up, with less redundancy than wanted
  4  unavailable: some keys cannot be added, or cannot be looked up
  1  no router gave a verdict)",
          .flags = client_flags(*settings),
          .run = [settings] { show_status(*settings); }};
}

struct InitOptions {
  ClusterSpec spec;
  ClientSettings client;
};

void init(const InitOptions& options) {
  const Client client(options.client.connection);
  client.init_cluster(options.spec);
  const ClusterStatus status = client.cluster_status();
  if (options.client.json) {
    return print(json_line({{"nodes", status.nodes.size()}, {"replicas", status.replicas}}));
  }
  print(fmt::format("initialised a cluster of {}, with {} of each key\n",
                    count_of(status.nodes.size(), "node"), count_of(status.replicas, "replica")));
}

Command init_command() {
  auto options = std::make_shared<InitOptions>();
  const auto parse_seconds = [](std::string_view text) {
    return std::chrono::ceil<std::chrono::seconds>(parse_duration(text));
  };
  const Flags own = {
      option("--replicas", "N", "Copies of each key (default 3, or the number of nodes if less)",
             options->spec.replicas, parse_bounded<std::uint32_t, 1, limits::kReplicas>),
      option("--replace-after", "TIME",
             "How long a node may stay away before others take over its slots (default 10m)",
             options->spec.replace_after, parse_seconds)};
  return {.name = "init",
          .summary = "Make a cluster of the nodes that are running",
          .details = R"(Example:
  bloomgrid cluster init --replicas 3

Run it once, when 'bloomgrid cluster status' lists every node. A node that starts later is a spare
until 'bloomgrid cluster rebalance'.)",
          .flags = join({own, client_flags(options->client)}),
          .run = [options] { init(*options); }};
}

}  // namespace

Command cluster_command() {
  return {.name = "cluster",
          .summary = "Set up, inspect, resize or repair a cluster",
          .details = R"(Examples:
  bloomgrid cluster status
  bloomgrid cluster rebalance --dry-run

Run 'bloomgrid cluster COMMAND --help' for a command's flags.)",
          .subcommands = {init_command(), status_command(), rebalance_command(), drain_command(),
                          weight_command(), remove_command(), verify_command(), recover_command()}};
}

}  // namespace bloomgrid::tools
