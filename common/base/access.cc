#include "common/base/access.h"

#include <fmt/core.h>
#include <sodium.h>

#include <algorithm>

namespace bloomgrid {
namespace {

std::array<unsigned char, 32> hash_of(std::string_view token) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(token.data()),
                     token.size());
  return hash;
}

std::string_view name_of(Role role) {
  constexpr auto kNames = std::to_array<std::string_view>({"none", "read", "write", "admin"});
  return kNames.at(static_cast<std::size_t>(role));
}

}  // namespace

std::optional<Error> check_role(Role held, Role needed) {
  if (held >= needed) return std::nullopt;
  if (held == Role::kNone) return Error(ErrorCode::kUnauthenticated, "a valid token is required");
  return Error(ErrorCode::kForbidden, fmt::format("this takes the {} role, and the token has {}",
                                                  name_of(needed), name_of(held)));
}

void Tokens::add(Role role, std::string_view token) { entries_.push_back({role, hash_of(token)}); }

Role Tokens::role_of(std::string_view token) const {
  const auto hash = hash_of(token);
  Role best = Role::kNone;
  for (const Entry& entry : entries_) {
    const bool same = sodium_memcmp(hash.data(), entry.hash.data(), hash.size()) == 0;
    best = std::max(best, same ? entry.role : Role::kNone);
  }
  return best;
}

}  // namespace bloomgrid
