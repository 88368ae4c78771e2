#pragma once

#include <array>

namespace bloomgrid {

// As HTTP replies and metrics show them, by ErrorCode's number.
inline constexpr auto kErrorNames = std::to_array<const char*>(
    {"invalid", "not_found", "exists", "full", "stale", "unavailable", "overloaded", "no_memory",
     "storage", "damaged", "unreachable", "unauthenticated", "forbidden", "other"});

}  // namespace bloomgrid
