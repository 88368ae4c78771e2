#include <bloomgrid/limits.h>
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "router/resp/parser.h"
#include "tests/support/keys.h"
#include "tests/support/socket.h"

namespace bloomgrid::test {
namespace {

using Commands = std::vector<std::vector<std::string>>;

// Feeds `bytes` in reads of at most `piece()` bytes.
template <typename Piece>
Commands parse(std::string_view bytes, Piece piece) {
  router::resp::Parser parser;
  Commands commands;
  while (!bytes.empty()) {
    const std::span<char> space = parser.space();
    const std::size_t size = std::min({space.size(), bytes.size(), piece()});
    std::memcpy(space.data(), bytes.data(), size);
    bytes.remove_prefix(size);
    parser.commit(size);
    for (auto words = parser.next(); !words.empty(); words = parser.next()) {
      commands.emplace_back(words.begin(), words.end());
    }
  }
  return commands;
}

Commands parse(std::string_view bytes) {
  return parse(bytes, [] { return SIZE_MAX; });
}

std::string refusal_of(std::string_view bytes) {
  const std::optional<Error> error = error_of([&] { parse(bytes); });
  return error ? error->what() : "accepted";
}

TEST(RespParser, FindsTheSameCommandsHoweverTheBytesAreSplit) {
  std::mt19937_64 random(1);
  Commands commands(300);
  std::string bytes;
  for (auto& words : commands) {
    words.resize(1 + random() % (random() % 20 == 0 ? 3000 : 4));
    for (std::string& word : words) {
      word.resize(random() % (random() % 2000 == 0 ? 400'000 : 14));
      for (char& byte : word) byte = "*$\r\n0\0x"[random() % 7];
    }
    bytes += resp_command(words);
  }
  for (const std::size_t most : {3UL, 100UL, 70'000UL, 10'000'000UL}) {
    EXPECT_TRUE(parse(bytes, [&] { return 1 + random() % most; }) == commands) << most;
  }
}

TEST(RespParser, ReadsInlineCommandsAndSkipsEmptyOnes) {
  EXPECT_EQ(parse("\r\n*0\r\nPING\r\n  BF.ADD  f\tkey\n"),
            (Commands{{"PING"}, {"BF.ADD", "f", "key"}}));
}

TEST(RespParser, RefusesWhatIsNotResp) {
  EXPECT_EQ(refusal_of("*1\r\n:1\r\n"), "Protocol error: expected '$', got \":\"");
  EXPECT_EQ(refusal_of("*1\r\n$-1\r\n"), "Protocol error: invalid length");
  EXPECT_EQ(refusal_of("*1\r\n$000000000000000001\r\n"), "Protocol error: invalid length");
  EXPECT_EQ(refusal_of("*1\r\n$1\r\nab\r\n"), "Protocol error: a string is longer than it says");
  EXPECT_NE(refusal_of("BF.ADD f \"a b\"\r\n").find("quotes"), std::string::npos);
}

TEST(RespParser, RefusesALengthPastALimitBeforeItsBytesArrive) {
  EXPECT_EQ(refusal_of("*2000000\r\n"),
            "Protocol error: a command may have at most 1,000,000 keys");
  EXPECT_EQ(refusal_of("*1\r\n$1048577\r\n"), "Protocol error: a key may have at most 1.00 MiB");
}

TEST(RespParser, RefusesAnEndlessCommand) {
  EXPECT_EQ(refusal_of(std::string(70'000, 'x')), "Protocol error: too big inline request");
  const std::vector<std::string> words(140, std::string(limits::kKeyBytes, 'x'));
  EXPECT_EQ(refusal_of(resp_command(words)), "Protocol error: a command may have at most 64.0 MiB");
}

}  // namespace
}  // namespace bloomgrid::test
