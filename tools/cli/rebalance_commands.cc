#include <fmt/core.h>

#include <map>
#include <memory>
#include <thread>

#include "common/base/numbers.h"
#include "common/base/units.h"
#include "common/json/json.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/confirm.h"
#include "tools/cli/output.h"
#include "tools/cli/progress.h"

namespace bloomgrid::tools {
namespace {

constexpr auto kWatchInterval = std::chrono::milliseconds(250);
// Between lines of progress, where there is no terminal.
constexpr auto kLineInterval = std::chrono::seconds(5);

struct Options {
  RebalanceSpec spec;
  RebalanceSpec::Reweight reweight;
  bool cancel = false;
  ClientSettings client;
};

boost::json::object plan_json(const RebalancePlan& plan) {
  boost::json::array nodes;
  for (const RebalancePlan::Node& node : plan.nodes) {
    nodes.push_back(boost::json::object{{"address", node.address},
                                        {"weight", node.weight},
                                        {"slots_before", node.slots_before},
                                        {"slots_after", node.slots_after},
                                        {"bytes_before", node.bytes_before},
                                        {"bytes_after", node.bytes_after}});
  }
  return {{"nodes", std::move(nodes)},
          {"replicas", plan.replicas},
          {"copies", plan.copies},
          {"bytes", plan.bytes}};
}

void print_plan(const RebalancePlan& plan) {
  Table table = {{"ADDRESS", "WEIGHT", "SLOTS", "BITS"}};
  for (const RebalancePlan::Node& node : plan.nodes) {
    table.push_back({node.address, std::to_string(node.weight),
                     fmt::format("{} -> {}", node.slots_before, node.slots_after),
                     format_bytes(node.bytes_before) + " -> " + format_bytes(node.bytes_after)});
  }
  print_table(table);
  print(fmt::format("{} to copy, {} in all, for {} of each key\n", count_of(plan.copies, "slot"),
                    format_bytes(plan.bytes), count_of(plan.replicas, "replica")));
}

std::string describe(const RebalanceProgress& now, std::uint64_t copied, double seconds) {
  const double rate = static_cast<double>(copied) / seconds;
  const std::uint64_t done = now.bytes - now.bytes_left;
  std::string totals =
      fmt::format("{} of {}  {}/s  {} to settle", format_bytes(done), format_bytes(now.bytes),
                  format_bytes(static_cast<std::uint64_t>(rate)), count_of(now.slots_left, "slot"));
  if (!now.blocker.empty()) return totals + "  blocked: " + now.blocker;
  if (copied == 0 || now.bytes == 0) return totals;
  return progress_bar(totals, static_cast<double>(done) / static_cast<double>(now.bytes),
                      static_cast<double>(now.bytes_left) / rate);
}

// How many slots each node that is to have any should end up with, by address.
using Shares = std::map<std::string, std::uint32_t>;

Shares shares_in(const auto& nodes, auto slots) {
  Shares shares;
  for (const auto& node : nodes) {
    if (node.*slots > 0) shares[node.address] += node.*slots;
  }
  return shares;
}

// Returns the seconds that it took. Throws if it ends otherwise than `planned`.
double show_progress(const Client& client, const Shares& planned) {
  Progress progress(true);
  std::uint64_t most_left = 0;
  auto next_line = progress.elapsed() + kLineInterval;
  ClusterStatus status;
  while (const auto now = (status = client.cluster_status()).rebalance) {
    most_left = std::max(most_left, now->bytes_left);
    const std::string line =
        describe(*now, most_left - now->bytes_left, progress.elapsed().count());
    progress.show(line);
    if (!progress.visible() && progress.elapsed() >= next_line) {
      tell(line);
      next_line += kLineInterval;
    }
    std::this_thread::sleep_for(kWatchInterval);
  }
  if (shares_in(status.nodes, &NodeStatus::wanted_slots) != planned) {
    throw Error(ErrorCode::kInvalid,
                "the rebalance was cancelled or changed: see \"bloomgrid cluster status\"");
  }
  return progress.elapsed().count();
}

double watch(const Client& client, const Options& options, const Shares& planned) {
  const double seconds = show_progress(client, planned);
  if (!options.client.json) print(fmt::format("done in {:.1f} s\n", seconds));
  return seconds;
}

// Shows the plan, and unless it is a dry run, carries it out. Returns what there is to tell in
// JSON.
boost::json::object carry_out(const Client& client, const Options& options) {
  RebalanceSpec spec = options.spec;
  const ClusterStatus status = client.cluster_status();
  const bool under_way = status.rebalance && !spec.reweight && spec.replicas == 0;
  // Nothing is planned anew, which a node that is down would prevent.
  if (under_way && spec.bytes_per_second == 0 && !spec.dry_run) {
    if (!options.client.json) print("attached to the rebalance that is under way\n");
    return {
        {"seconds", watch(client, options, shares_in(status.nodes, &NodeStatus::wanted_slots))}};
  }

  spec.dry_run = true;
  RebalancePlan plan = client.rebalance(spec);
  if (!options.client.json) print_plan(plan);
  if (options.spec.dry_run) return plan_json(plan);

  const auto moves = [](const RebalancePlan::Node& node) {
    return node.slots_before != node.slots_after;
  };
  if (!under_way && !options.client.yes &&
      (plan.copies > 0 || std::ranges::any_of(plan.nodes, moves))) {
    confirm("move these slots");
  }
  plan = client.rebalance(options.spec);
  boost::json::object result = plan_json(plan);
  result["seconds"] =
      watch(client, options, shares_in(plan.nodes, &RebalancePlan::Node::slots_after));
  return result;
}

void rebalance(const Options& options) {
  const Client client(options.client.connection);
  if (!options.cancel) {
    const boost::json::object result = carry_out(client, options);
    if (options.client.json) print(json_line(result));
    return;
  }
  const bool under_way = client.cluster_status().rebalance.has_value();
  client.cancel_rebalance();
  print(options.client.json ? json_line({{"cancelled", under_way}})
        : under_way         ? "cancelled: each slot stays on the nodes that have it now\n"
                            : "no rebalance is under way\n");
}

void check_cancel(const Options& options) {
  const auto& spec = options.spec;
  if (options.cancel && (spec.dry_run || spec.replicas != 0 || spec.bytes_per_second != 0)) {
    throw Error(ErrorCode::kInvalid, "--cancel goes with none of --dry-run, --replicas and --rate");
  }
}

void reweight(Options& options) {
  options.spec.reweight = options.reweight;
  rebalance(options);
}

void remove(Options& options) {
  const Client client(options.client.connection);
  const std::string& node = options.reweight.node;
  if (!options.client.yes) confirm("remove the node " + quote(node) + " for good");
  try {
    client.remove_node(node);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kExists) throw;
    options.client.yes = true;
    options.spec.reweight = {node, 0};
    carry_out(client, options);
    client.remove_node(node);
  }
  print(options.client.json ? json_line({{"removed", true}})
                            : "removed " + quote(node) + "; if it still runs, it can be stopped\n");
}

Flag node_flag(Options& options) {
  return required(option("NODE", "", "The node's address or id", options.reweight.node));
}

Flag rate_flag(Options& options) {
  return option("--rate", "SIZE", "Copy at most this much a second, over the whole cluster",
                options.spec.bytes_per_second, parse_bytes);
}

Flags move_flags(Options& options) {
  return join(
      {{toggle("--dry-run", "Only show the plan", options.spec.dry_run), rate_flag(options)},
       client_flags(options.client)});
}

}  // namespace

Command rebalance_command() {
  auto options = std::make_shared<Options>();
  const Flags own = {
      option("--replicas", "N", "Change the number of copies of each key", options->spec.replicas,
             parse_bounded<std::uint32_t, 1, limits::kReplicas>),
      toggle("--cancel", "Stop the rebalance that is under way", options->cancel)};
  return {
      .name = "rebalance",
      .summary = "Share the slots among the running nodes, new ones included",
      .details =
          R"(Shows the plan, asks, and returns when the slots have moved. The cluster does the work and goes on
serving: if this command is stopped, running it again shows the progress.

Examples:
  bloomgrid cluster rebalance --dry-run
  bloomgrid cluster rebalance --rate 100MiB --yes)",
      .flags = join({own, move_flags(*options)}),
      .check = [options] { check_cancel(*options); },
      .run = [options] { rebalance(*options); }};
}

Command drain_command() {
  auto options = std::make_shared<Options>();
  options->reweight.weight = 0;
  return {.name = "drain",
          .summary = "Move every slot off a node",
          .details =
              "It is a rebalance with the node's weight set to 0. 'bloomgrid cluster weight' "
              "undoes it.",
          .flags = join({{node_flag(*options)}, move_flags(*options)}),
          .run = [options] { reweight(*options); }};
}

Command weight_command() {
  auto options = std::make_shared<Options>();
  const Flag weight = required(option("WEIGHT", "", "Its share of the slots, from 0 to 1,000",
                                      options->reweight.weight,
                                      parse_bounded<std::uint32_t, 0, limits::kNodeWeight>));
  return {.name = "weight",
          .summary = "Change a node's weight, and rebalance",
          .details = "Example:\n  bloomgrid cluster weight node3:7400 2",
          .flags = join({{node_flag(*options), weight}, move_flags(*options)}),
          .run = [options] { reweight(*options); }};
}

Command remove_command() {
  auto options = std::make_shared<Options>();
  return {
      .name = "remove",
      .summary = "Take a node out of the cluster for good",
      .details =
          R"(A running node is drained first. The slots of one that is down are copied from their other
replicas afterwards. Its data folder cannot join again unless it is emptied.)",
      .flags = join({{node_flag(*options), rate_flag(*options)}, client_flags(options->client)}),
      .run = [options] { remove(*options); }};
}

}  // namespace bloomgrid::tools
