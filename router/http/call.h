#pragma once

#include <map>
#include <string>

#include "router/core/router.h"

namespace bloomgrid::router::http {

// A request that has been matched to an operation of the API.
struct Call {
  // Of a step that starts now.
  [[nodiscard]] Instant deadline() const {
    return router.scheduler.now() + std::chrono::seconds(15);
  }
  [[nodiscard]] bool option(const std::string& parameter, bool otherwise) const {
    return options.contains(parameter) ? options.at(parameter) : otherwise;
  }

  Router& router;
  std::string name;  // of the filter in its path
  std::string key;   // likewise
  std::map<std::string, bool> options;
};

}  // namespace bloomgrid::router::http
