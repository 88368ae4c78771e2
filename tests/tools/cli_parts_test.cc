#include <gtest/gtest.h>

#include <fstream>

#include "common/base/numbers.h"
#include "tests/support/scratch_dir.h"
#include "tools/cli/answer_lines.h"
#include "tools/cli/key_stream.h"
#include "tools/cli/progress.h"

namespace bloomgrid::tools {
namespace {

using namespace std::literals;

TEST(Numbers, CountsAreReadAsPeopleTypeThem) {
  for (const char* text : {"1400000000", "1_400_000_000", "1,400,000,000", "1.4e9", "1.4E+09",
                           "1.4B", "1400M", "1.4 g"}) {
    EXPECT_EQ(parse_count(text), 1'400'000'000U) << text;
  }
}

TEST(Numbers, LargeCountsAreExact) {
  EXPECT_EQ(parse_count("9.007199254740993e15"), (1ULL << 53) + 1);
  EXPECT_EQ(parse_count("18446744073709551615"), UINT64_MAX);
}

TEST(Numbers, DoubtfulCountsAreRefused) {
  for (const char* text : {"", "-1", "1.5", "1.000", "1,4", "1,400k", "1.400.000", "1e-1", "1e",
                           "1.2345k", "0x10", "1__0", "_1", "8GiB", "inf", "1e20", "1e999",
                           "18446744073709551616", "18,446,744,073,709,551,616"}) {
    EXPECT_THROW(parse_count(text), Error) << text;
  }
  EXPECT_THROW(parse_bounded<std::uint16_t>("65536"), Error);
}

TEST(Numbers, RatesAreFractionsOrPercentages) {
  for (const char* text : {"0.002", ".002", "2e-3", "0.2%", "0.2 %"}) {
    EXPECT_EQ(parse_rate(text), 0.002) << text;
  }
  EXPECT_EQ(parse_rate("0.07%"), 0.0007);
  for (const char* text : {"0", "1", "2", "100%", "-0.1", "nan", "0,2%", "1e-999", "0.1x"}) {
    EXPECT_THROW(parse_rate(text), Error) << text;
  }
}

TEST(Numbers, SizesAndDurationsHaveUnits) {
  EXPECT_EQ(parse_bytes("8GiB"), 8ULL << 30);
  EXPECT_EQ(parse_bytes("1.5 mb"), 1'500'000U);
  EXPECT_EQ(parse_bytes("0.3KiB"), 307U);
  EXPECT_THROW(parse_bytes("8 bits"), Error);
  EXPECT_EQ(parse_duration("30"), 30s);
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1.5m"), 90s);
  EXPECT_THROW(parse_duration("0s"), Error);
  EXPECT_THROW(parse_duration("1e9d"), Error);
}

TEST(Progress, ShowsRateAndTimeLeftWhenTheSizeIsKnown) {
  EXPECT_EQ(progress_line(60'000'000, 0.25, 30s),
            "[#####               ]  25%  60,000,000 keys  2.0 M keys/s  1:30 left");
  EXPECT_EQ(progress_line(3'000, std::nullopt, 2s), "3,000 keys  1.5 k keys/s");
}

TEST(AnswerLines, KeyThatMayBeNewIsNeverDropped) {
  const std::vector<std::string_view> keys = {"new", "seen", "failed", "stored"};
  const std::vector answers = {Answer::kNew, Answer::kSeen, Answer::kFailed, Answer::kStored};
  EXPECT_EQ(AnswerLines().unseen(keys, answers), "new\nstored\n");
}

TEST(KeyStream, FailureStopsTheSendingButEveryBatchInFlightIsReceived) {
  const test::ScratchDir dir;
  const std::string path = dir.path() / "keys";
  constexpr std::size_t kBlocks = 20;
  std::ofstream file(path);
  for (std::size_t i = 0; i < kBlocks; ++i) {
    file << std::string(ByteSource::kBlockBytes - 1, static_cast<char>('a' + i)) << std::endl;
  }

  std::string sent;
  std::string received;
  const auto send = [&](Keys keys) {
    const Answers answers = sent.empty()
                                ? Answers{{Answer::kFailed}, Error(ErrorCode::kFull, "full")}
                                : Answers{{Answer::kNew}};
    sent += keys[0][0];
    // Ready only once waited for, so the pipeline fills.
    return std::async(std::launch::deferred, [answers] { return Answers(answers); });
  };
  KeyReader reader({.path = path});
  const StreamOutcome outcome = stream_keys(
      {.send = send, .receive = [&](Keys keys, auto) { received += keys[0][0]; }}, reader);

  EXPECT_TRUE(outcome.error && outcome.error->code() == ErrorCode::kFull);
  EXPECT_GT(sent.size(), 1U);
  EXPECT_LT(sent.size(), kBlocks);
  EXPECT_EQ(received, sent);
}

}  // namespace
}  // namespace bloomgrid::tools
