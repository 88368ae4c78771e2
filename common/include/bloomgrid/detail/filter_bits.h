#pragma once

#include <bloomgrid/error.h>
#include <bloomgrid/filter_spec.h>
#include <bloomgrid/hashing.h>

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <span>
#include <string_view>

namespace bloomgrid::detail {

// The part of a BloomFilter that knows nothing of its keys' type. A key comes as values_per_key()
// numbers: one digest, or the position of each of its bits. Not thread-safe.
class FilterBits {
 public:
  // On the kernel, keyed by digests.
  static std::unique_ptr<FilterBits> planned(const FilterSpec& spec, const HashSpec& hash);
  // Exactly `bits` bits, keyed by positions.
  static std::unique_ptr<FilterBits> plain(std::uint64_t bits, std::size_t hashes);
  static std::unique_ptr<FilterBits> load(std::istream& input);

  virtual ~FilterBits() = default;

  // Null for plain bits.
  [[nodiscard]] virtual const Hashing* hashing() const = 0;
  [[nodiscard]] std::size_t values_per_key() const { return hashing() != nullptr ? 1 : hashes(); }

  // Returns how many were new.
  virtual std::size_t add(std::span<const std::uint64_t> values) = 0;
  virtual void test(std::span<const std::uint64_t> values, std::span<bool> found) const = 0;
  virtual void clear() = 0;
  virtual void unite(const FilterBits& other) = 0;
  virtual void save(std::ostream& output) const = 0;

  [[nodiscard]] virtual std::uint64_t bits() const = 0;
  [[nodiscard]] virtual std::uint32_t hashes() const = 0;
  [[nodiscard]] virtual std::uint64_t inserted() const = 0;
  [[nodiscard]] virtual double fill_ratio() const = 0;
  [[nodiscard]] virtual double false_positive_probability() const = 0;
};

std::uint64_t digest_of(std::string_view key, const Hashing& hashing);
// Of a user's hash value, which may be poorly mixed.
std::uint64_t digest_of(std::uint64_t value);

}  // namespace bloomgrid::detail
