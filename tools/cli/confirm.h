#pragma once

#include <string_view>

namespace bloomgrid::tools {

// Asks the user whether to do `action` ("drop \"phones\""). Throws unless the answer is yes, and
// when there is no terminal to ask on.
void confirm(std::string_view action);

}  // namespace bloomgrid::tools
