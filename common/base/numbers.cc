#include "common/base/numbers.h"

#include <bloomgrid/error.h>
#include <bloomgrid/limits.h>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <initializer_list>
#include <string>

#include "common/base/units.h"

namespace bloomgrid {
namespace {

using Wide = __uint128_t;

constexpr std::string_view kNotCount = "is not a count such as 1400000, 1_400_000, 1.4e6 or 1.4M";
constexpr std::string_view kNotRate = "is not a rate such as 0.002, 2e-3 or 0.2%";
constexpr std::string_view kNotSize = "is not a size such as 512MiB, 8GiB or 8GB";
constexpr std::string_view kNotDuration = "is not a duration such as 250ms, 30s or 5m";

// digits x 10^exponent, in some unit.
struct Quantity {
  std::string digits;
  int exponent = 0;
  std::string unit;  // in lower case
};

struct Unit {
  std::string_view name;
  std::uint64_t size;
};

[[noreturn]] void refuse(std::string_view text, std::string_view reason) {
  throw Error(ErrorCode::kInvalid, fmt::format("{} {}", quote(text), reason));
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Takes the digits at the front of `rest`, skipping each underscore that stands between two.
std::string take_digits(std::string_view& rest) {
  std::string digits;
  while (!rest.empty() && is_digit(rest.front())) {
    digits += rest.front();
    rest.remove_prefix(rest.size() > 2 && rest[1] == '_' && is_digit(rest[2]) ? 2 : 1);
  }
  return digits;
}

bool take(std::string_view& rest, std::string_view any_of) {
  if (rest.find_first_of(any_of) != 0) return false;
  rest.remove_prefix(1);
  return true;
}

Quantity split(std::string_view text, std::string_view complaint) {
  std::string_view rest = text;
  Quantity quantity{.digits = take_digits(rest)};
  if (take(rest, ".")) {
    const std::string fraction = take_digits(rest);
    quantity.digits += fraction;
    quantity.exponent = -static_cast<int>(fraction.size());
  }
  if (quantity.digits.empty()) refuse(text, complaint);
  if (take(rest, "eE")) {
    const int sign = rest.starts_with('-') ? -1 : 1;
    take(rest, "+-");
    const std::string power = take_digits(rest);
    if (power.empty() || power.size() > 3) refuse(text, complaint);
    quantity.exponent += sign * std::stoi(power);
  }
  take(rest, " ");
  for (const unsigned char c : rest) quantity.unit += static_cast<char>(std::tolower(c));
  return quantity;
}

struct Scaled {
  std::uint64_t whole = 0;
  bool exact = true;
};

// `text` in the smallest of `units`.
Scaled scale(std::string_view text, std::initializer_list<Unit> units, std::string_view complaint) {
  constexpr Wide kMost = std::numeric_limits<std::uint64_t>::max();
  const auto [digits, exponent, unit_name] = split(text, complaint);
  const auto* unit = std::ranges::find(units, unit_name, &Unit::name);
  if (unit == units.end()) refuse(text, complaint);

  std::uint64_t mantissa = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), mantissa).ec != std::errc{}) {
    refuse(text, "is too large");
  }
  Wide value = Wide{mantissa} * unit->size;
  bool exact = true;
  for (int i = exponent; i < 0; ++i, value /= 10) exact = exact && value % 10 == 0;
  for (int i = 0; i < exponent && value <= kMost; ++i) value *= 10;
  if (value > kMost) refuse(text, "is too large");
  return {.whole = static_cast<std::uint64_t>(value), .exact = exact};
}

}  // namespace

std::uint64_t parse_count(std::string_view text) {
  std::string bare(text);
  if (std::erase(bare, ',') > 0) {
    // A comma is a decimal point in much of the world, so only exact groups of three will do.
    const std::uint64_t count = std::strtoull(bare.c_str(), nullptr, 10);
    if (format_count(count) != text) refuse(text, kNotCount);
    return count;
  }
  const Scaled count = scale(text,
                             {{"", 1},
                              {"k", 1'000},
                              {"m", 1'000'000},
                              {"b", 1'000'000'000},
                              {"g", 1'000'000'000},
                              {"t", 1'000'000'000'000}},
                             kNotCount);
  if (!count.exact) refuse(text, "is not a whole number");
  if (text.ends_with(".000")) refuse(text, "is ambiguous: write thousands as 1000 or 1_000");
  return count.whole;
}

std::uint64_t parse_count_between(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const std::uint64_t count = parse_count(text);
  if (count < least) refuse(text, "must be at least " + format_count(least));
  if (count > most) refuse(text, "must be at most " + format_count(most));
  return count;
}

double parse_rate(std::string_view text) {
  const auto [digits, exponent, unit] = split(text, kNotRate);
  if (!unit.empty() && unit != "%") refuse(text, kNotRate);
  // Moving the point in the text, not dividing, makes 0.2% the very same double as 0.002.
  const std::string decimal = fmt::format("{}e{}", digits, exponent - (unit.empty() ? 0 : 2));
  const double rate = std::strtod(decimal.c_str(), nullptr);
  if (rate <= 0 || rate >= 1) refuse(text, "must be above 0 and below 1, such as 0.002 or 0.2%");
  return rate;
}

std::uint64_t parse_bytes(std::string_view text) {
  constexpr std::uint64_t kKi = 1024;
  constexpr std::uint64_t kMi = kKi * kKi;
  // clang-format off
  return scale(text, {{"", 1}, {"b", 1},
                      {"kib", kKi},       {"k", kKi},       {"kb", 1'000},
                      {"mib", kMi},       {"m", kMi},       {"mb", 1'000'000},
                      {"gib", kMi * kKi}, {"g", kMi * kKi}, {"gb", 1'000'000'000},
                      {"tib", kMi * kMi}, {"t", kMi * kMi}, {"tb", 1'000'000'000'000}},
               kNotSize).whole;
  // clang-format on
}

std::chrono::milliseconds parse_duration(std::string_view text) {
  constexpr std::uint64_t kDay = 86'400'000;
  const Scaled millis = scale(
      text, {{"ms", 1}, {"", 1'000}, {"s", 1'000}, {"m", 60'000}, {"h", 3'600'000}, {"d", kDay}},
      kNotDuration);
  if (millis.whole == 0) refuse(text, "must be at least 1ms");
  if (millis.whole > limits::kDuration.count()) refuse(text, "is too large");
  return std::chrono::milliseconds(millis.whole);
}

}  // namespace bloomgrid
