#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

// Quantities and users' text, as messages show them.
namespace bloomgrid {

// "512 B", "2.18 GiB".
std::string format_bytes(std::uint64_t bytes);
// "1,400,000,000".
std::string format_count(std::uint64_t count);
// "250ms", "1d 12h".
std::string format_duration(std::chrono::milliseconds time);
// In double quotes, with quotes and control bytes escaped, so that it stays one harmless line.
std::string quote(std::string_view text);

}  // namespace bloomgrid
