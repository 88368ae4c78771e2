#pragma once

#include <map>
#include <string>

#include "common/base/access.h"
#include "router/core/router.h"

namespace bloomgrid::router::http {

// A request that has been matched to an operation of the API.
struct Call {
  static constexpr auto kPatience = std::chrono::seconds(15);

  // Of a step that starts now.
  [[nodiscard]] Instant deadline() const { return router.scheduler.now() + kPatience; }
  [[nodiscard]] bool option(const std::string& parameter, bool otherwise) const {
    return options.contains(parameter) ? options.at(parameter) : otherwise;
  }

  Router& router;
  Role role;
  std::string name;  // of the filter in its path
  std::string key;   // or the second filter
  std::map<std::string, bool> options;
};

}  // namespace bloomgrid::router::http
