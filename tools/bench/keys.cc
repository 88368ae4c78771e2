#include "tools/bench/keys.h"

#include <bloomgrid/error.h>
#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <string>

#include "common/base/units.h"

namespace bloomgrid::bench {

constinit const KeyWriter::Tails KeyWriter::kTails = [] {
  Tails tails{};
  for (std::size_t number = 0; number < tails.size(); ++number) {
    const auto digit = [&](std::size_t place) { return char('0' + number / place % 10); };
    tails[number] = {digit(1000), digit(100), digit(10), digit(1)};
  }
  return tails;
}();

KeyWriter::KeyWriter(std::size_t key_bytes) : digits_(std::min(key_bytes, kPhoneNumberBytes)) {
  assert(key_bytes >= kMinKeyBytes);
  for (std::size_t digit = 1; digit < digits_; ++digit) lowest_ *= 10;
  enter_block_of(0);
}

void KeyWriter::enter_block_of(std::uint64_t number) {
  assert(number < key_count());
  block_start_ = number - number % kBlockKeys;
  fmt::format_to(head_.data(), "{}", (lowest_ + number) / kBlockKeys);
}

void write_key_lines(std::uint64_t first, std::uint64_t count,
                     const std::function<void(std::string_view)>& sink) {
  constexpr std::size_t kLineBytes = kPhoneNumberBytes + 1;
  constexpr std::uint64_t kLinesPerWrite = 4096;  // fits a pipe's buffer

  KeyWriter keys(kPhoneNumberBytes);
  if (first > keys.key_count() || count > keys.key_count() - first) {
    throw Error(ErrorCode::kInvalid,
                fmt::format("there are only {} keys of {} digits", format_count(keys.key_count()),
                            kPhoneNumberBytes));
  }
  std::string lines(kLinesPerWrite * kLineBytes, '\n');
  for (std::uint64_t done = 0; done < count; done += kLinesPerWrite) {
    const std::uint64_t now = std::min(kLinesPerWrite, count - done);
    for (std::uint64_t i = 0; i < now; ++i) keys.write(first + done + i, &lines[i * kLineBytes]);
    sink({lines.data(), now * kLineBytes});
  }
}

}  // namespace bloomgrid::bench
