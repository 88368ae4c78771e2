#include "tools/cli/log_flags.h"

#include <bloomgrid/error.h>

#include "common/base/log.h"
#include "common/base/units.h"

namespace bloomgrid::tools {

Flags log_flags() {
  const auto set = [](const std::string& name) {
    if (name != "text" && name != "json") {
      throw Error(ErrorCode::kInvalid, "choose text or json, not " + quote(name));
    }
    log::set_format(name == "json" ? log::Format::kJson : log::Format::kText);
  };
  return {{.name = "--log-format",
           .value_name = "FORMAT",
           .help = "Of the log on stderr: text (the default), or json for one object a line",
           .set = set,
           .env = "BLOOMGRID_LOG_FORMAT"}};
}

}  // namespace bloomgrid::tools
