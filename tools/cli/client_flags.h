#pragma once

#include <bloomgrid/client.h>

#include "tools/cli/command.h"

namespace bloomgrid::tools {

// What every command that talks to a server accepts.
struct ClientSettings {
  ClientOptions connection;
  bool json = false;
  bool yes = false;
};

// --server, --timeout, --json, --yes, and those for a token and TLS.
Flags client_flags(ClientSettings& settings);

// Refuses an empty name, lest it pass for a flag that was left out.
std::string parse_file_name(const std::string& name);

Flag json_flag(bool& json);
// The positional NAME.
Flag filter_name_flag(std::string& name);

}  // namespace bloomgrid::tools
