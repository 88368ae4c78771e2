#pragma once

namespace bloomgrid::test {

// A sanitizer's own memory dwarfs the server's.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool kMeasuresMemory = false;
#else
inline constexpr bool kMeasuresMemory = true;
#endif

}  // namespace bloomgrid::test
