#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace bloomgrid {

// Sorted by what the caller should do next. The numbers are part of the protocol.
enum class ErrorCode : std::uint16_t {
  // Change the request.
  kInvalid = 0,   // malformed, or past a stated limit
  kNotFound = 1,  // no filter has that name
  kExists = 2,    // a filter has that name already
  kFull = 3,      // the filter is at capacity and may not grow
  // Try again.
  kStale = 4,        // the caller's view of a filter or of the cluster is out of date
  kUnavailable = 5,  // nobody who can answer was reached in time; an add may have been applied
  kOverloaded = 6,   // a queue is full; nothing was applied
  // Call an operator.
  kNoMemory = 7,  // the memory limit leaves no room
  kStorage = 8,   // the disk refused a read or a write
  kDamaged = 9,   // stored data failed a check
  // Try again, or elsewhere.
  kUnreachable = 10,  // no connection could be made; nothing was sent
  // Use another token. Nothing was applied.
  kUnauthenticated = 11,  // no token, or an unknown one
  kForbidden = 12,        // the token's role does not allow it
};

// Whether the same call may succeed a moment later, with nobody's help.
constexpr bool is_passing(ErrorCode code) {
  return code == ErrorCode::kStale || code == ErrorCode::kUnavailable ||
         code == ErrorCode::kOverloaded || code == ErrorCode::kUnreachable;
}

// Every failure that Bloomgrid reports. what() is one line that names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace bloomgrid
