#pragma once

#include <fmt/core.h>

#include <string_view>

// The process's log, on stderr. Keys are never logged, and names go through quote().
namespace bloomgrid::log {

enum class Level { kInfo, kWarning, kError, kOff };
enum class Format { kText, kJson };

// Writes one line, whatever bytes the message has.
void write(Level level, std::string_view message);
// Messages below `level` are dropped.
void set_level(Level level);
// Call it before any other thread starts.
void set_format(Format format);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace bloomgrid::log
