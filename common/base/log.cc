#include "common/base/log.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <array>

namespace bloomgrid::log {
namespace {

spdlog::logger& logger() {
  static const auto instance = [] {
    auto made = spdlog::stderr_color_mt("bloomgrid");
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum translate(Level level) {
  static constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn,
                                         spdlog::level::err, spdlog::level::off};
  return kLevels.at(static_cast<std::size_t>(level));
}

}  // namespace

void write(Level level, std::string_view message) { logger().log(translate(level), message); }

void set_level(Level level) { logger().set_level(translate(level)); }

}  // namespace bloomgrid::log
