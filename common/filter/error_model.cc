#include "common/filter/error_model.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <limits>

namespace bloomgrid {
namespace {

static_assert(std::numeric_limits<double>::is_iec559 && FLT_EVAL_METHOD == 0);

// The second moment of a line's pass rate is the chance that twice its bits are set.
constexpr std::uint32_t kMaxDraws = 2 * kMaxBitsPerLine;
// Indexed by a number of distinct bits in a line.
using ByBits = std::array<double, kMaxDraws + 1>;

constexpr double power(double base, std::uint32_t exponent) {
  double result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

// [n][j]: the expected number of j-subsets of the distinct bits that n draws pick from a line.
constexpr auto kSubsets = [] {
  std::array<ByBits, kMaxDraws + 1> subsets{};
  subsets[0][0] = 1;
  for (std::uint32_t n = 1; n <= kMaxDraws; ++n) {
    subsets[n][0] = 1;
    for (std::uint32_t j = 1; j <= n; ++j) {
      subsets[n][j] = subsets[n - 1][j] * (kLineBits - j) / kLineBits +
                      subsets[n - 1][j - 1] * (kLineBits - j + 1) / kLineBits;
    }
  }
  return subsets;
}();

// [j]: the chance that at least one of j given bits of a given line is set. It is the complement
// that is raised to a power here, which stays precise however many lines there are.
ByBits chance_touched(const LayerShape& shape, std::uint64_t visits) {
  ByBits once{};
  const std::uint32_t most = 2 * shape.bits_per_line;
  for (std::uint32_t j = 1; j <= most; ++j) {
    const double missed = power(1 - static_cast<double>(j) / kLineBits, shape.bits_per_line);
    once[j] = (1 - missed) / static_cast<double>(shape.lines);
  }
  ByBits touched{};
  for (auto bit = std::bit_floor(visits); bit != 0; bit >>= 1) {
    const double odd = (visits & bit) != 0 ? 1 : 0;
    for (std::uint32_t j = 1; j <= most; ++j) {
      const double doubled = touched[j] * (2 - touched[j]);
      touched[j] = doubled + odd * once[j] * (1 - doubled);
    }
  }
  return touched;
}

// The chance that `draws` random bits of one line are all set, by inclusion and exclusion. Exact
// for uneven loads and repeated bits, but for a rounding error below kRoundingError.
constexpr double kRoundingError = 1e-10;
double chance_all_set(const ByBits& touched, std::uint32_t draws) {
  double sum = 0;
  for (std::uint32_t j = 1; j <= draws; ++j) {
    sum += (j % 2 == 1 ? 1 : -1) * kSubsets[draws][j] * touched[j];
  }
  return sum;
}

}  // namespace

double portable_log(double x) {
  double scale = 2;
  for (; x < 0.75; scale *= 2) x = std::sqrt(x);
  // ln x = 2 atanh((x - 1) / (x + 1)).
  const double y = (x - 1) / (x + 1);
  double series = 0;
  for (int odd = 21; odd >= 1; odd -= 2) series = series * y * y + 1.0 / odd;
  return scale * y * series;
}

// A classic filter with k hashes reaches the rate at the fill u = rate^(1/k). The keys offered by
// then go as -ln(1 - u) = u + u^2/2 + ..., and the new ones as the first k terms of that series.
std::uint64_t absorbed_keys(const LayerShape& shape, double error_rate) {
  const std::uint32_t hashes = shape.hashes();
  double low = error_rate;
  double fill = 1 - 0x1p-53;
  for (int step = 0; step < 24; ++step) {
    const double middle = (low + fill) / 2;
    (power(middle, hashes) < error_rate ? low : fill) = middle;
  }
  double counted = 0;
  for (std::uint32_t i = hashes; i >= 1; --i) counted = (counted + 1.0 / i) * fill;
  double excess = std::max(-portable_log(1 - fill) / counted - 1, 0.0);
  // With several bits in a line, the rate starts to climb earlier.
  if (shape.bits_per_line > 1) excess *= 1.25;
  return shape.key_limit +
         static_cast<std::uint64_t>(std::llround(excess * static_cast<double>(shape.key_limit)));
}

double error_rate_bound(const LayerShape& shape, std::uint64_t keys) {
  const ByBits touched = chance_touched(shape, keys * shape.lines_per_key);
  const double mean = chance_all_set(touched, shape.bits_per_line);
  const double mean_square = chance_all_set(touched, 2 * shape.bits_per_line) + kRoundingError;
  // Lines compete for keys, so taking them as independent overstates the spread.
  const double deviation =
      std::sqrt(std::max(mean_square - mean * mean, 0.0) / static_cast<double>(shape.lines));
  return power(mean + 3 * deviation, shape.lines_per_key);
}

}  // namespace bloomgrid
