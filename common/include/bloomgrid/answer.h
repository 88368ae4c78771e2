#pragma once

#include <bloomgrid/error.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace bloomgrid {

// What an add or a lookup says of one key. The numbers are part of the protocol.
enum class Answer : std::uint8_t {
  kFailed = 0,  // no answer: see Answers::error
  // Of a lookup.
  kAbsent = 1,  // certainly never added
  kMaybe = 2,   // added, or a false positive
  // Of an add. With each, the key is stored durably.
  kNew = 3,     // no other add of this key is told so
  kSeen = 4,    // added before, or a false positive
  kStored = 5,  // the add was resent, so the copy it found may be its own
};

// A batch's answers, in the order of its keys. Keys succeed and fail one by one.
struct Answers {
  std::vector<Answer> keys;
  std::optional<Error> error;  // set if, and only if, some key is kFailed
};

}  // namespace bloomgrid
