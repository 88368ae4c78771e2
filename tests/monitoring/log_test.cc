#include "common/base/log.h"

#include <gtest/gtest.h>

namespace bloomgrid::log {
namespace {

// What is written from `start` on, for a message that nobody has quoted.
std::string written(Format format, std::string_view start) {
  set_format(format);
  testing::internal::CaptureStderr();
  warn("{}", "a\"}\nb\r\x1b[2J\xff\\ é");
  const std::string line = testing::internal::GetCapturedStderr();
  return line.substr(line.find(start));
}

TEST(Log, AnyBytesMakeOneLineOfText) {
  EXPECT_EQ(written(Format::kText, "a\""), R"(a"}\nb\r\x1b[2J\xff\ é)" + std::string("\n"));
}

TEST(Log, AnyBytesMakeOneLineOfJson) {
  EXPECT_EQ(written(Format::kJson, "level"),
            R"(level":"warning","message":"a\"}\\nb\\r\\x1b[2J\\xff\\ é"})" + std::string("\n"));
}

}  // namespace
}  // namespace bloomgrid::log
