#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "common/embedded/kinds.h"

namespace bloomgrid {
namespace embedded {
namespace {

constexpr std::uint64_t kMostBits = std::uint64_t{1} << 40;
constexpr std::size_t kMostHashes = 1024;
constexpr std::uint64_t kWordBits = 64;

// An array of bits whose positions the user's functions choose.
class PlainBits final : public detail::FilterBits {
 public:
  PlainBits(std::uint64_t bits, std::size_t hashes, std::uint64_t inserted)
      : bits_(bits), hashes_(static_cast<std::uint32_t>(hashes)), inserted_(inserted) {
    if (bits == 0 || bits > kMostBits)
      throw Error(ErrorCode::kInvalid, "the bits must be from 1 to 2^40");
    if (hashes == 0 || hashes > kMostHashes) {
      throw Error(ErrorCode::kInvalid,
                  fmt::format("a filter needs from 1 to {} hash functions", kMostHashes));
    }
    try {
      words_.resize((bits + kWordBits - 1) / kWordBits);
    } catch (const std::bad_alloc&) {
      throw Error(ErrorCode::kNoMemory, fmt::format("there is no memory for {} bits", bits));
    }
  }

  [[nodiscard]] const Hashing* hashing() const override { return nullptr; }

  std::size_t add(std::span<const std::uint64_t> positions) override {
    const std::uint64_t before = inserted_;
    for (; !positions.empty(); positions = positions.subspan(hashes_)) {
      inserted_ += all_set(positions) ? 0 : 1;
      for (const std::uint64_t bit : positions.first(hashes_)) words_[bit / kWordBits] |= mask(bit);
    }
    return inserted_ - before;
  }

  void test(std::span<const std::uint64_t> positions, std::span<bool> found) const override {
    for (std::size_t key = 0; key < found.size(); ++key)
      found[key] = all_set(positions.subspan(key * hashes_));
  }

  void clear() override {
    std::ranges::fill(words_, 0);
    inserted_ = 0;
  }

  void unite(const FilterBits& other) override {
    const auto* like = dynamic_cast<const PlainBits*>(&other);
    if (like == nullptr || like->bits_ != bits_ || like->hashes_ != hashes_) throw unlike_filters();
    std::ranges::transform(words_, like->words_, words_.begin(), std::bit_or());
    const double estimate = -std::log1p(-fill_ratio()) * static_cast<double>(bits_) / hashes_;
    inserted_ =
        std::llround(std::clamp(estimate, static_cast<double>(std::max(inserted_, like->inserted_)),
                                static_cast<double>(inserted_ + like->inserted_)));
  }

  void save(std::ostream& output) const override {
    FileWriter file(output, FileKind::kPlain);
    for (const std::uint64_t word : {bits_, std::uint64_t{hashes_}, inserted_}) file.word(word);
    file.finish();
    file.bytes(std::as_bytes(std::span(words_)));
    file.finish();
  }

  void read_bits(FileReader& file) {
    file.bytes(std::as_writable_bytes(std::span(words_)));
    file.finish();
  }

  [[nodiscard]] std::uint64_t bits() const override { return bits_; }
  [[nodiscard]] std::uint32_t hashes() const override { return hashes_; }
  [[nodiscard]] std::uint64_t inserted() const override { return inserted_; }

  [[nodiscard]] double fill_ratio() const override {
    std::uint64_t set = 0;
    for (const std::uint64_t word : words_) set += std::popcount(word);
    return static_cast<double>(set) / static_cast<double>(bits_);
  }

  [[nodiscard]] double false_positive_probability() const override {
    return textbook_error_rate(bits_, hashes_, inserted_);
  }

 private:
  static std::uint64_t mask(std::uint64_t bit) { return std::uint64_t{1} << bit % kWordBits; }

  // Of the first key.
  [[nodiscard]] bool all_set(std::span<const std::uint64_t> positions) const {
    return std::ranges::all_of(positions.first(hashes_), [&](std::uint64_t bit) {
      return (words_[bit / kWordBits] & mask(bit)) != 0;
    });
  }

  std::uint64_t bits_;
  std::uint32_t hashes_;
  std::uint64_t inserted_;
  std::vector<std::uint64_t> words_;
};

}  // namespace

std::unique_ptr<detail::FilterBits> load_plain(FileReader& file) {
  const std::uint64_t bits = file.word();
  const std::uint64_t hashes = file.word();
  const std::uint64_t inserted = file.word();
  file.finish();
  auto loaded = std::make_unique<PlainBits>(bits, hashes, inserted);
  loaded->read_bits(file);
  return loaded;
}

}  // namespace embedded

std::unique_ptr<detail::FilterBits> detail::FilterBits::plain(std::uint64_t bits,
                                                              std::size_t hashes) {
  return std::make_unique<embedded::PlainBits>(bits, hashes, 0);
}

}  // namespace bloomgrid
