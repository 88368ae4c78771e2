#include "tools/cli/client_flags.h"

#include <cstdlib>
#include <sstream>

#include "common/base/numbers.h"
#include "common/base/token_file.h"
#include "common/net/address.h"

namespace bloomgrid::tools {
namespace {

std::vector<std::string> parse_servers(const std::string& list) {
  std::vector<std::string> servers;
  std::istringstream stream(list);
  for (std::string server; std::getline(stream >> std::ws, server, ',');) {
    net::Address::parse(server);
    servers.push_back(server);
  }
  if (servers.empty()) throw Error(ErrorCode::kInvalid, "give at least one HOST:PORT");
  return servers;
}

Flags security_flags(ClientOptions& connection) {
  // Not Flag::env, which would need a flag that takes the token itself, for `ps` to show.
  if (const char* text = std::getenv("BLOOMGRID_TOKEN")) {
    if (const auto lines = token_lines(text); !lines.empty()) connection.token = lines.front();
  }
  Flag ca = option("--tls-ca", "FILE", "Use TLS, and trust only the CAs in this PEM file",
                   connection.tls_ca, parse_file_name);
  ca.env = "BLOOMGRID_TLS_CA";
  return {
      option("--token-file", "FILE", "Log in with its first token (default: $BLOOMGRID_TOKEN)",
             connection.token, [](const std::string& file) { return read_tokens(file).front(); }),
      toggle("--tls", "Use TLS, and trust the system's CAs", connection.tls), ca,
      toggle("--allow-plaintext", "Send the token to another machine without TLS",
             connection.allow_plaintext)};
}

}  // namespace

Flags client_flags(ClientSettings& settings) {
  Flag server = option("--server", "HOST:PORT,...",
                       "Routers to try in turn (default " + ClientOptions().servers[0] + ")",
                       settings.connection.servers, parse_servers);
  server.env = "BLOOMGRID_SERVER";
  const Flags own = {
      server,
      option("--timeout", "TIME", "Limit on each call, with its retries (default 30s)",
             settings.connection.timeout, parse_duration),
      json_flag(settings.json),
      toggle("-y,--yes", "Do not ask before destroying data", settings.yes)};
  return join({own, security_flags(settings.connection)});
}

std::string parse_file_name(const std::string& name) {
  if (name.empty()) throw Error(ErrorCode::kInvalid, "give a file's name");
  return name;
}

Flag json_flag(bool& json) { return toggle("--json", "Print JSON", json); }

Flag filter_name_flag(std::string& name) {
  return required(option("NAME", "", "The filter's name", name));
}

}  // namespace bloomgrid::tools
