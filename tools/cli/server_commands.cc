// serve, node and router: the commands that run until they are stopped.

#include <bloomgrid/limits.h>
#include <fmt/core.h>

#include <memory>

#include "cluster/control/etcd_store.h"
#include "common/base/numbers.h"
#include "common/base/units.h"
#include "tools/cli/budget_flags.h"
#include "tools/cli/client_flags.h"
#include "tools/cli/commands.h"
#include "tools/cli/log_flags.h"
#include "tools/server/cluster_processes.h"

namespace bloomgrid::tools {
namespace {

// Each costs threads and open files, so a slip of the finger is refused.
constexpr unsigned kMostThreads = 1024;
constexpr unsigned kMostNodes = 64;

constexpr std::size_t kMostZoneBytes = 63;

Flag port_flag(std::string name, std::string_view clients, std::uint16_t& port) {
  return option(std::move(name), "PORT",
                fmt::format("For {} (default {}; 0 takes a free one)", clients, port), port,
                parse_bounded<std::uint16_t>);
}

template <typename Path>
Flag file_flag(std::string name, std::string help, Path& file) {
  return option(std::move(name), "FILE", std::move(help), file, parse_file_name);
}

Flags listen_flags(ListenOptions& listen, std::string_view rpc_clients) {
  const Flags own = {option("--threads", "N", "Event loops (default: one for each core)",
                            listen.threads, parse_bounded<unsigned, 1, kMostThreads>),
                     option("--bind", "ADDRESS",
                            fmt::format("Where to listen (default {})", listen.bind), listen.bind),
                     port_flag("--rpc-port", rpc_clients, listen.rpc_port),
                     port_flag("--http-port", "HTTP", listen.http_port)};
  SecurityOptions& secure = listen.security;
  const Flags security = {
      file_flag("--tls-cert", "Take only TLS on every port, with this PEM certificate",
                secure.identity.certificate),
      file_flag("--tls-key", "That certificate's key", secure.identity.key),
      toggle("--allow-plaintext", "Do without TLS beyond this machine", secure.allow_plaintext),
      file_flag("--read-token-file",
                "Tokens that may look, one a line (default: $BLOOMGRID_READ_TOKEN)",
                secure.read_tokens)};
  return join({own, security, budget_flags(listen.budget), log_flags()});
}

Flags door_flags(ListenOptions& listen) {
  return join({listen_flags(listen, "this command and the SDK"),
               {port_flag("--resp-port", "Redis clients", listen.resp_port),
                file_flag("--write-token-file",
                          "Tokens that may also create and add (default: $BLOOMGRID_WRITE_TOKEN)",
                          listen.security.write_tokens),
                file_flag("--admin-token-file",
                          "Tokens that may do everything (default: $BLOOMGRID_ADMIN_TOKEN)",
                          listen.security.admin_tokens)}});
}

Flag data_flag(std::filesystem::path& data) {
  return required(option("--data", "DIR", "Folder for the filters; made if missing", data));
}

Flag memory_flag(std::optional<std::uint64_t>& max_memory) {
  return option("--max-memory", "SIZE",
                "Limit on all filters' bits, such as 8GiB (default: from the machine or cgroup)",
                max_memory, parse_bytes);
}

Flags cluster_flags(cluster::EtcdUrls& etcd, SecurityOptions& secure) {
  return {
      required(option("--etcd", "URL,...",
                      "Members of etcd, as https://HOST:PORT or http://HOST:PORT", etcd,
                      cluster::parse_etcd_urls)),
      file_flag("--etcd-ca", "CAs to trust for etcd (default: --tls-ca, or else the system's)",
                secure.etcd_ca),
      file_flag("--etcd-cert", "The certificate to show etcd", secure.etcd_identity.certificate),
      file_flag("--etcd-key", "That certificate's key", secure.etcd_identity.key),
      file_flag("--tls-ca", "Call nodes over TLS, and trust only these CAs", secure.ca),
      file_flag("--cluster-token-file",
                "The token that nodes take (default: $BLOOMGRID_CLUSTER_TOKEN)",
                secure.cluster_tokens)};
}

std::string parse_zone(const std::string& zone) {
  const bool plain = std::ranges::all_of(zone, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  });
  if (plain && !zone.empty() && zone.size() <= kMostZoneBytes) return zone;
  throw Error(ErrorCode::kInvalid, fmt::format("{} is not 1 to {} letters, digits, '-', '_' or '.'",
                                               quote(zone), kMostZoneBytes));
}

}  // namespace

Command serve_command() {
  auto options = std::make_shared<ServeOptions>();
  const Flags storage = {
      data_flag(options->data),
      option("--nodes", "N", "Nodes in this process (default: as the folder has, or 1)",
             options->nodes, parse_bounded<unsigned, 1, kMostNodes>),
      memory_flag(options->max_memory)};
  return {.name = "serve",
          .summary = "Run a server on this machine",
          .details = R"(Examples:
  bloomgrid serve --data ./data
  bloomgrid serve --data ./data --nodes 3 --max-memory 8GiB

Runs until SIGTERM or Ctrl-C, and logs to standard error.)",
          .flags = join({storage, door_flags(options->listen)}),
          .run = [options] { serve(*options); }};
}

Command node_command() {
  auto options = std::make_shared<NodeOptions>();
  const Flags own = {
      data_flag(options->data),
      option("--advertise", "HOST:PORT",
             "Where routers and other nodes reach it (default: --bind and --rpc-port)",
             options->advertise, net::Address::parse),
      option("--zone", "NAME", "Replicas go to distinct zones (default: a zone of its own)",
             options->zone, parse_zone),
      option("--weight", "N",
             fmt::format("Its share of the slots, from 1 to {} (default 1)", limits::kNodeWeight),
             options->weight, parse_bounded<std::uint32_t, 1, limits::kNodeWeight>),
      memory_flag(options->max_memory)};
  return {.name = "node",
          .summary = "Run one of a cluster's nodes, which hold the filters",
          .details = R"(Example:
  bloomgrid node --data ./node1 --etcd http://127.0.0.1:2379 --rpc-port 7401 --http-port 7481

Nodes, routers and etcd may start in any order. Runs until SIGTERM or Ctrl-C, and logs to
standard error.)",
          .flags = join({own, cluster_flags(options->etcd, options->listen.security),
                         listen_flags(options->listen, "routers and other nodes")}),
          .run = [options] { run_node(*options); }};
}

Command router_command() {
  auto options = std::make_shared<RouterOptions>();
  return {.name = "router",
          .summary = "Run one of a cluster's routers, which clients connect to",
          .details = R"(Example:
  bloomgrid router --etcd http://127.0.0.1:2379

A router stores nothing; run two or more. It runs until SIGTERM or Ctrl-C, and logs to standard
error.)",
          .flags = join({cluster_flags(options->etcd, options->listen.security),
                         door_flags(options->listen)}),
          .run = [options] { run_router(*options); }};
}

}  // namespace bloomgrid::tools
