#include "tools/cli/log_flags.h"

namespace bloomgrid::tools {

Flags log_flags() { return {}; }

}  // namespace bloomgrid::tools
