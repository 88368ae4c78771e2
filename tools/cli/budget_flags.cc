#include "tools/cli/budget_flags.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>

#include "common/base/numbers.h"
#include "common/base/units.h"
#include "tools/server/machine.h"

namespace bloomgrid::tools {
namespace {

// With less, ordinary requests would end their connections.
constexpr std::uint64_t kLeastBufferBytes = std::uint64_t{1} << 20;

std::uint64_t parse_buffer_bytes(std::string_view text) {
  const std::uint64_t bytes = parse_bytes(text);
  if (bytes >= kLeastBufferBytes) return bytes;
  throw Error(ErrorCode::kInvalid,
              fmt::format("{} is less than {}", quote(text), format_bytes(kLeastBufferBytes)));
}

}  // namespace

Flags budget_flags(net::BudgetOptions& options) {
  // This fits in what memory_for_bits() leaves over.
  options.total_bytes = std::max(options.total_bytes, usable_memory() / 16);
  return {
      option("--max-connections", "N",
             fmt::format("On each port (default {})", format_count(options.connections)),
             options.connections, parse_bounded<std::uint32_t, 1>),
      option("--max-buffered", "SIZE",
             "Requests and replies of all connections (default: 1/16 of memory, at least 256MiB)",
             options.total_bytes, parse_buffer_bytes),
      option("--max-buffered-each", "SIZE", "Those of one connection (default 256MiB)",
             options.connection_bytes, parse_buffer_bytes),
      option("--idle-timeout", "TIME", "Ends a connection that asks nothing (default 1h)",
             options.idle_timeout, parse_duration),
      option("--slow-timeout", "TIME",
             "Ends one that stalls in a request, a reply or a login (default 1m)",
             options.slow_timeout, parse_duration)};
}

}  // namespace bloomgrid::tools
