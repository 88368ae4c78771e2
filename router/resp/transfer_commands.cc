#include "router/resp/command_parts.h"

namespace bloomgrid::router::resp {

std::span<const CommandSpec> transfer_commands() { return {}; }

}  // namespace bloomgrid::router::resp
