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

// --server, --timeout, --json and --yes.
Flags client_flags(ClientSettings& settings);

Flag json_flag(bool& json);
// The positional NAME.
Flag filter_name_flag(std::string& name);

}  // namespace bloomgrid::tools
