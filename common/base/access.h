#pragma once

#include <bloomgrid/error.h>

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace bloomgrid {

// What a caller may do. Each role includes those before it.
enum class Role {
  kNone,   // handshakes only
  kRead,   // look keys up, and see filters and the cluster
  kWrite,  // make filters and add keys
  kAdmin,  // whatever can lose keys, and changes to the cluster
};

// kUnauthenticated or kForbidden, unless `held` includes `needed`.
std::optional<Error> check_role(Role held, Role needed);

// The tokens that a port accepts. Only their hashes are kept. Const calls are thread-safe.
class Tokens {
 public:
  void add(Role role, std::string_view token);
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  // Of a caller who has shown no token. Where there are no tokens, all may do everything.
  [[nodiscard]] Role anonymous() const { return empty() ? Role::kAdmin : Role::kNone; }
  // kNone if it is unknown. The time taken tells nothing of the tokens.
  [[nodiscard]] Role role_of(std::string_view token) const;

 private:
  struct Entry {
    Role role;
    std::array<unsigned char, 32> hash;
  };
  std::vector<Entry> entries_;
};

}  // namespace bloomgrid
