#pragma once

#include <bloomgrid/remote_filter.h>

#include "tools/cli/command.h"

// For commands that give a filter a name which may be taken.
namespace bloomgrid::tools {

inline Flag replace_flag(Existing& existing) {
  return option("--replace", "", "Drop a filter that has the new name", existing,
                [](std::string_view) { return Existing::kReplace; });
}

// Runs `work`, and if it finds the name taken, adds `advice` to the error.
template <typename Work>
auto advising(Work work, std::string_view advice = "--replace drops it") {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kExists) throw;
    throw Error(error.code(), std::string(error.what()).append("; ").append(advice));
  }
}

}  // namespace bloomgrid::tools
