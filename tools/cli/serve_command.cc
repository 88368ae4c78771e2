#include <fmt/core.h>

#include <memory>

#include "tools/cli/commands.h"
#include "tools/cli/numbers.h"
#include "tools/server/serve.h"

namespace bloomgrid::tools {
namespace {

// Each costs threads and open files, so a slip of the finger is refused.
constexpr unsigned kMostThreads = 1024;
constexpr unsigned kMostNodes = 64;

Flag port_flag(std::string name, std::string_view clients, std::uint16_t& port) {
  return option(std::move(name), "PORT",
                fmt::format("For {} (default {}; 0 takes a free one)", clients, port), port,
                parse_bounded<std::uint16_t>);
}

Flags listen_flags(ListenOptions& listen) {
  return {option("--bind", "ADDRESS", fmt::format("Where to listen (default {})", listen.bind),
                 listen.bind),
          port_flag("--rpc-port", "this command and the SDK", listen.rpc_port),
          port_flag("--resp-port", "Redis clients", listen.resp_port),
          port_flag("--http-port", "HTTP", listen.http_port),
          option("--threads", "N", "Event loops (default: one for each core)", listen.threads,
                 parse_bounded<unsigned, 1, kMostThreads>)};
}

}  // namespace

Command serve_command() {
  auto options = std::make_shared<ServeOptions>();
  const Flags storage = {
      required(option("--data", "DIR", "Folder for the filters; made if missing", options->data)),
      option("--nodes", "N", "Nodes in this process (default: as the folder has, or 1)",
             options->nodes, parse_bounded<unsigned, 1, kMostNodes>),
      option("--max-memory", "SIZE",
             "Limit on all filters' bits, such as 8GiB (default: from the machine or cgroup)",
             options->max_memory, parse_bytes)};
  return {.name = "serve",
          .summary = "Run a server on this machine",
          .details = R"(Examples:
  bloomgrid serve --data ./data
  bloomgrid serve --data ./data --nodes 3 --max-memory 8GiB

Runs until SIGTERM or Ctrl-C, and logs to standard error.)",
          .flags = join({storage, listen_flags(options->listen)}),
          .run = [options] { serve(*options); }};
}

}  // namespace bloomgrid::tools
