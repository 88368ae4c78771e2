#include "tools/cli/log_flags.h"

#include <array>

#include "common/base/log.h"

namespace bloomgrid::tools {

Flags log_flags() {
  constexpr std::array<std::string_view, 2> kFormats = {"text", "json"};
  Flag format = choice("--log-format", "FORMAT",
                       "Of the log on stderr: text (the default), or json for one object a line",
                       kFormats, [](std::size_t index) {
                         log::set_format(index == 0 ? log::Format::kText : log::Format::kJson);
                       });
  format.env = "BLOOMGRID_LOG_FORMAT";
  return {format};
}

}  // namespace bloomgrid::tools
