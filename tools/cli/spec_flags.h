#pragma once

#include <bloomgrid/filter_spec.h>

#include <string>
#include <string_view>

#include "tools/cli/command.h"

namespace bloomgrid::tools {

// --capacity, --error-rate, --layout, --no-grow, --expansion and --partitions.
Flags spec_flags(FilterSpec& spec);

Layout parse_layout(std::string_view name);
std::string_view layout_name(Layout layout);

// "1,000 keys at 0.2% (balanced layout, 1 partition, expansion 2)".
std::string describe(const FilterSpec& spec);

}  // namespace bloomgrid::tools
