#pragma once

#include <bloomgrid/detail/filter_bits.h>
#include <bloomgrid/hashers.h>

#include <array>
#include <functional>
#include <mutex>
#include <ranges>
#include <shared_mutex>
#include <utility>
#include <vector>

// A Bloom filter in this process, with no server. Every failure is a bloomgrid::Error.
namespace bloomgrid {

// A callable from a value and a seed to an integer of any width or sign, such as hashers::murmur3.
template <typename Hash, typename T>
concept SeededHash = std::integral<std::invoke_result_t<const Hash&, const T&, std::uint32_t>>;

// Any callable from a value to an integer of any width or sign.
template <typename T>
class BitHash {
 public:
  template <typename Hash>
  requires std::integral<std::invoke_result_t<const Hash&, const T&>> BitHash(Hash hash)
      : position_([hash = std::move(hash)](const T& value, std::uint64_t bits) -> std::uint64_t {
          const auto number = hash(value);
          if constexpr (std::is_signed_v<decltype(number)>) {
            if (number < 0) return bits - 1 - static_cast<std::uint64_t>(~number) % bits;
          }
          return static_cast<std::uint64_t>(number) % bits;
        }) {}

  // The value's hash, floor-modulo `bits`.
  std::uint64_t operator()(const T& value, std::uint64_t bits) const {
    return position_(value, bits);
  }

 private:
  std::function<std::uint64_t(const T&, std::uint64_t)> position_;
};

// See BloomFilter and ConcurrentBloomFilter below.
template <typename T, typename Mutex>
class BasicBloomFilter {
 public:
  // Holds `error_rate` at any fill, growing past `capacity`. T is a Key. The default seed is 0.
  static BasicBloomFilter with_capacity(std::uint64_t capacity, double error_rate,
                                        const HashSpec& hash = {}) {
    return from_spec({.capacity = capacity, .error_rate = error_rate}, hash);
  }
  // The same for any T, by your hash. One of under 64 bits is called with the seeds 0 and 1.
  template <SeededHash<T> Hash>
  static BasicBloomFilter with_capacity(std::uint64_t capacity, double error_rate, Hash hash) {
    const FilterSpec spec{.capacity = capacity, .error_rate = error_rate};
    return by_seeded(detail::FilterBits::planned(spec, {HashFunction::kCustom, 0, "seeded"}), hash);
  }
  // A classic filter of m bits, rounded up to whole cache lines, and k hashes. T is a Key.
  static BasicBloomFilter with_shape(std::uint64_t bits, std::uint32_t hashes,
                                     const HashSpec& hash = {}) {
    return from_spec({.bits = bits, .hashes = hashes}, hash);
  }
  static BasicBloomFilter from_spec(const FilterSpec& spec, const HashSpec& hash = {}) {
    return by_key(detail::FilterBits::planned(spec, hash));
  }
  // Exactly m bits. Each function sets one: its value, floor-modulo m.
  static BasicBloomFilter with_functions(std::uint64_t bits, std::vector<BitHash<T>> functions) {
    auto plain = detail::FilterBits::plain(bits, functions.size());
    return by_functions(std::move(plain), std::move(functions));
  }
  // The same, with one function and the seeds from 0 to k - 1.
  template <SeededHash<T> Hash>
  static BasicBloomFilter with_seeded_function(std::uint64_t bits, std::uint32_t hashes,
                                               Hash hash) {
    return by_seeded(detail::FilterBits::plain(bits, hashes), hash);
  }

  // What save() wrote. A filter that was made with functions needs the same ones again, which
  // cannot be checked. Throws kDamaged for bytes that are cut short or changed.
  static BasicBloomFilter load(std::istream& input) {
    return by_key(detail::FilterBits::load(input));
  }
  static BasicBloomFilter load(std::istream& input, std::vector<BitHash<T>> functions) {
    return by_functions(detail::FilterBits::load(input), std::move(functions));
  }
  template <SeededHash<T> Hash>
  static BasicBloomFilter load(std::istream& input, Hash hash) {
    return by_seeded(detail::FilterBits::load(input), hash);
  }

  // True if it was new. Throws kFull if the filter is full and may not grow.
  bool add(const T& value) { return add_all(std::span(&value, 1)) == 1; }
  // False only if it was certainly never added.
  [[nodiscard]] bool might_contain(const T& value) const {
    bool found = false;
    in_chunks(std::span(&value, 1), [&](Values values) { test(values, {&found, 1}); });
    return found;
  }

  // Batches are several times faster on a large filter. Returns how many were new.
  template <std::ranges::input_range Range>
  std::size_t add_all(Range&& values) {
    std::size_t added = 0;
    in_chunks(values, [&](Values chunk) {
      const std::lock_guard lock(*mutex_);
      added += bits_->add(chunk);
    });
    return added;
  }
  template <std::ranges::input_range Range>
  [[nodiscard]] std::vector<bool> might_contain_each(Range&& values) const {
    std::vector<bool> all;
    in_chunks(values, [&](Values chunk) {
      std::array<bool, kChunkValues> room;
      const std::span found(room.data(), chunk.size() / values_per_key_);
      test(chunk, found);
      all.insert(all.end(), found.begin(), found.end());
    });
    return all;
  }

  void clear() {
    const std::lock_guard lock(*mutex_);
    bits_->clear();
  }
  // Adds every key of `other`, which must hash alike. Changes nothing and throws kInvalid if its
  // shape or seed differs, or kFull if the union would pass the error rate.
  void unite(const BasicBloomFilter& other) {
    if (&other == this) return;
    const std::scoped_lock lock(*mutex_, *other.mutex_);
    bits_->unite(*other.bits_);
  }
  // Throws kStorage if the stream fails.
  void save(std::ostream& output) const { read(&detail::FilterBits::save, output); }

  // Adds that were new. After a union, an estimate from the bits.
  [[nodiscard]] std::uint64_t inserted() const { return read(&detail::FilterBits::inserted); }
  [[nodiscard]] std::uint64_t bit_size() const { return read(&detail::FilterBits::bits); }
  [[nodiscard]] std::uint32_t hash_count() const { return read(&detail::FilterBits::hashes); }
  [[nodiscard]] double fill_ratio() const { return read(&detail::FilterBits::fill_ratio); }
  // (1 - e^(-kn/m))^k, with n = inserted(); of a filter that has grown, over all its layers.
  [[nodiscard]] double estimated_false_positive_probability() const {
    return read(&detail::FilterBits::false_positive_probability);
  }

 private:
  static constexpr std::size_t kChunkValues = 1024;  // and so the most hashes
  using Bits = std::unique_ptr<detail::FilterBits>;
  using Values = std::span<const std::uint64_t>;
  using Hasher = std::function<void(const T&, std::uint64_t* values)>;

  BasicBloomFilter(Bits bits, Hasher hasher)
      : values_per_key_(bits->values_per_key()),
        bits_(std::move(bits)),
        hasher_(std::move(hasher)) {}

  static void require(bool fits) {
    if (!fits) throw Error(ErrorCode::kInvalid, "the filter needs other hash functions than these");
  }

  static BasicBloomFilter by_key(Bits bits) {
    const Hashing* hashing = bits->hashing();
    require(hashing != nullptr && hashing->function != HashFunction::kCustom);
    Hasher hasher = [how = *hashing](const T& value, std::uint64_t* out) {
      *out = detail::digest_of(Key(value).bytes(), how);
    };
    return {std::move(bits), std::move(hasher)};
  }

  static BasicBloomFilter by_functions(Bits bits, std::vector<BitHash<T>> functions) {
    require(bits->hashing() == nullptr && bits->hashes() == functions.size());
    Hasher hasher = [size = bits->bits(), all = std::move(functions)](const T& value,
                                                                      std::uint64_t* out) {
      for (const BitHash<T>& function : all) *out++ = function(value, size);
    };
    return {std::move(bits), std::move(hasher)};
  }

  template <typename Hash>
  static BasicBloomFilter by_seeded(Bits bits, Hash hash) {
    if (bits->hashing() == nullptr) {
      std::vector<BitHash<T>> functions;
      for (std::uint32_t seed = 0; seed < bits->hashes(); ++seed) {
        functions.emplace_back([hash, seed](const T& value) { return hash(value, seed); });
      }
      return by_functions(std::move(bits), std::move(functions));
    }
    require(bits->hashing()->function == HashFunction::kCustom);
    return {std::move(bits), [hash](const T& value, std::uint64_t* out) {
              const auto first = hash(value, 0U);
              *out = detail::digest_of(static_cast<std::uint64_t>(first));
              if constexpr (sizeof first < sizeof *out)
                *out ^= static_cast<std::uint32_t>(hash(value, 1U));
            }};
  }

  // Hashes outside the lock.
  template <typename Range, typename Use>
  void in_chunks(Range&& range, Use use) const {
    std::array<std::uint64_t, kChunkValues> values;
    std::size_t size = 0;
    for (const auto& value : range) {
      if (size + values_per_key_ > values.size())
        use(Values(values.data(), std::exchange(size, 0)));
      hasher_(value, &values[size]);
      size += values_per_key_;
    }
    use(Values(values.data(), size));
  }

  void test(Values values, std::span<bool> found) const {
    read(&detail::FilterBits::test, values, found);
  }

  template <typename Member, typename... Arguments>
  auto read(Member member, Arguments&... arguments) const {
    const std::shared_lock lock(*mutex_);
    return std::invoke(member, *bits_, arguments...);
  }

  std::size_t values_per_key_;
  Bits bits_;
  Hasher hasher_;
  std::unique_ptr<Mutex> mutex_ = std::make_unique<Mutex>();
};

namespace detail {
struct NoMutex {
  void lock() {}
  static bool try_lock() { return true; }
  void unlock() {}
  void lock_shared() {}
  void unlock_shared() {}
};
}  // namespace detail

// Any number of threads may read it while none writes.
template <typename T>
using BloomFilter = BasicBloomFilter<T, detail::NoMutex>;

// Any number of threads may use it at once, if its hash functions allow that.
template <typename T>
using ConcurrentBloomFilter = BasicBloomFilter<T, std::shared_mutex>;

}  // namespace bloomgrid
