#include "common/base/token_file.h"

#include <bloomgrid/error.h>
#include <fmt/ranges.h>
#include <sodium.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "common/base/lines.h"
#include "common/base/units.h"

namespace bloomgrid {
namespace {

constexpr std::size_t kLeastTokenBytes = 16;
constexpr std::size_t kMostTokenBytes = 256;
constexpr std::size_t kMostFileBytes = std::size_t{64} << 10;

[[noreturn]] void refuse(std::string_view source, std::string_view cause) {
  throw Error(ErrorCode::kInvalid, fmt::format("{} {}", source, cause));
}

}  // namespace

std::vector<std::string> token_lines(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::vector<std::string> lines;
  std::istringstream stream{std::string(text)};
  for (std::string line; std::getline(stream >> std::ws, line);) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.starts_with('#')) lines.push_back(line);
  }
  return lines;
}

std::vector<std::string> parse_tokens(std::string_view text, std::string_view source) {
  std::vector<std::string> tokens = token_lines(text);
  if (tokens.empty()) refuse(source, "holds no token");
  for (const std::string& token : tokens) {
    if (!std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; })) {
      refuse(source, "must hold one token on each line, in printable ASCII with no spaces");
    }
    if (token.size() < kLeastTokenBytes || token.size() > kMostTokenBytes) {
      refuse(source, fmt::format("holds a token that is not {} to {} characters long; make one "
                                 "with 'openssl rand -hex 32'",
                                 kLeastTokenBytes, kMostTokenBytes));
    }
  }
  return tokens;
}

std::vector<std::string> read_tokens(const std::filesystem::path& file) {
  const std::string source = "the token file " + quote(file.native());
  std::string text(kMostFileBytes + 1, '\0');
  std::ifstream input(file, std::ios::binary);
  if (input.read(text.data(), std::ssize(text)); !input.is_open() || input.bad()) {
    refuse(source, "cannot be read: " + std::generic_category().message(errno));
  }
  text.resize(static_cast<std::size_t>(input.gcount()));
  if (text.size() > kMostFileBytes) refuse(source, "is over " + format_bytes(kMostFileBytes));
  return parse_tokens(text, source);
}

std::string random_token() {
  std::array<unsigned char, 32> bytes{};
  randombytes_buf(bytes.data(), bytes.size());
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

}  // namespace bloomgrid
