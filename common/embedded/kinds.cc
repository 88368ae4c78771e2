#include "common/embedded/kinds.h"

#include <cmath>

#include "common/filter/digest.h"

namespace bloomgrid {

double embedded::textbook_error_rate(std::uint64_t bits, std::uint32_t hashes, std::uint64_t keys) {
  return std::pow(-std::expm1(-static_cast<double>(keys) * hashes / static_cast<double>(bits)),
                  hashes);
}

Error embedded::unlike_filters() {
  return {ErrorCode::kInvalid, "only filters of one shape, hash function and seed can be united"};
}

std::unique_ptr<detail::FilterBits> detail::FilterBits::load(std::istream& input) {
  embedded::FileReader file(input);
  return file.kind() == embedded::FileKind::kPlain ? load_plain(file) : load_planned(file, input);
}

std::uint64_t detail::digest_of(std::string_view key, const Hashing& hashing) {
  return hash_key(key, hashing);
}

std::uint64_t detail::digest_of(std::uint64_t value) { return digest_of_custom_hash(value, 0); }

}  // namespace bloomgrid
