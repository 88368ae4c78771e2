#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "common/net/budget.h"
#include "common/net/tls.h"

namespace bloomgrid::tools {

// Where a process finds its secrets. Tokens that have no file come from the environment.
struct SecurityOptions {
  std::optional<std::filesystem::path> read_tokens;
  std::optional<std::filesystem::path> write_tokens;
  std::optional<std::filesystem::path> admin_tokens;
  std::optional<std::filesystem::path> cluster_tokens;
  net::Identity identity;    // of its ports
  std::filesystem::path ca;  // of the nodes
  net::Identity etcd_identity;
  std::filesystem::path etcd_ca;
  bool allow_plaintext = false;
};

// Where a process listens, and how many event loops it runs. Port 0 takes a free one.
struct ListenOptions {
  std::string bind = "127.0.0.1";
  std::uint16_t rpc_port = 7400;
  std::uint16_t resp_port = 7379;
  std::uint16_t http_port = 7480;
  std::optional<unsigned> threads;  // default: one for each core that the process may use
  net::BudgetOptions budget;
  SecurityOptions security;
};

struct ServeOptions {
  std::filesystem::path data;
  std::optional<unsigned> nodes;            // default: as many as the folder has, or 1
  std::optional<std::uint64_t> max_memory;  // for all nodes' bits; default: from machine or cgroup
  ListenOptions listen;
};

// Runs a router and its nodes in this process until SIGTERM or SIGINT. Throws Error if it cannot
// start. Once it can serve, it logs "ready: rpc HOST:PORT, resp HOST:PORT, http HOST:PORT".
void serve(const ServeOptions& options);

}  // namespace bloomgrid::tools
