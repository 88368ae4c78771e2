#include "tools/cli/client_flags.h"

#include <sstream>

#include "common/base/numbers.h"

namespace bloomgrid::tools {
namespace {

std::vector<std::string> parse_servers(const std::string& list) {
  std::vector<std::string> servers;
  std::istringstream stream(list);
  for (std::string server; std::getline(stream >> std::ws, server, ',');) servers.push_back(server);
  if (servers.empty()) throw Error(ErrorCode::kInvalid, "give at least one HOST:PORT");
  return servers;
}

}  // namespace

Flags client_flags(ClientSettings& settings) {
  Flag server = option("--server", "HOST:PORT,...",
                       "Routers to try in turn (default " + ClientOptions().servers[0] + ")",
                       settings.connection.servers, parse_servers);
  server.env = "BLOOMGRID_SERVER";
  return {server,
          option("--timeout", "TIME", "Limit on each call, with its retries (default 30s)",
                 settings.connection.timeout, parse_duration),
          json_flag(settings.json),
          toggle("-y,--yes", "Do not ask before destroying data", settings.yes)};
}

Flag json_flag(bool& json) { return toggle("--json", "Print JSON", json); }

Flag filter_name_flag(std::string& name) {
  return required(option("NAME", "", "The filter's name", name));
}

}  // namespace bloomgrid::tools
