#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/filter/digest.h"

namespace bloomgrid::router::http {

// The digests of {"keys": [...]} or {"keys_hex": [...]}. Throws kInvalid, naming the cause but no
// key.
std::vector<Digest> digest_batch(std::string_view json, const Hashing& hashing);

// Throws kInvalid.
std::string from_hex(std::string_view digits);

}  // namespace bloomgrid::router::http
