#include "common/base/log.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <boost/json/serialize.hpp>

#include "common/base/units.h"

namespace bloomgrid::log {
namespace {

constexpr const char* kTextPattern = "%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v";
constexpr const char* kJsonPattern =
    R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l","message":%v})";

Format chosen_format = Format::kText;

spdlog::logger& logger() {
  static const auto instance = [] {
    auto made = spdlog::stderr_color_mt("bloomgrid");
    made->set_pattern(kTextPattern);
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum translate(Level level) {
  static constexpr std::array kLevels = {spdlog::level::info, spdlog::level::warn,
                                         spdlog::level::err, spdlog::level::off};
  return kLevels.at(static_cast<std::size_t>(level));
}

// Escapes what quote() does, but for quotes and backslashes, which quote() itself leaves behind.
std::string printable(std::string_view message) {
  std::string line;
  while (!message.empty()) {
    const std::size_t end = std::min(message.find_first_of("\"\\"), message.size());
    const std::string quoted = quote(message.substr(0, end));
    line.append(quoted, 1, quoted.size() - 2).append(message.substr(end, 1));
    message.remove_prefix(std::min(end + 1, message.size()));
  }
  return line;
}

}  // namespace

void write(Level level, std::string_view message) {
  if (!logger().should_log(translate(level))) return;
  std::string line = printable(message);
  if (chosen_format == Format::kJson) line = boost::json::serialize(boost::json::string_view(line));
  logger().log(translate(level), std::string_view(line));
}

void set_level(Level level) { logger().set_level(translate(level)); }

void set_format(Format format) {
  chosen_format = format;
  logger().set_pattern(format == Format::kJson ? kJsonPattern : kTextPattern);
}

}  // namespace bloomgrid::log
