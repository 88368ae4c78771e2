#include "tools/cli/confirm.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include <iostream>

#include "tools/cli/output.h"

namespace bloomgrid::tools {

void confirm(std::string_view action) {
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("there is no terminal to ask on; give --yes to {}", action));
  }
  print_aside(fmt::format("Really {}? [y/N] ", action));
  std::string answer;
  std::getline(std::cin, answer);
  if (strcasecmp(answer.c_str(), "y") != 0 && strcasecmp(answer.c_str(), "yes") != 0) {
    throw Error(ErrorCode::kInvalid, "not confirmed; nothing was changed");
  }
}

}  // namespace bloomgrid::tools
