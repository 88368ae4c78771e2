#include <gtest/gtest.h>

#include "router/resp/reply.h"

namespace bloomgrid::test {
namespace {

using router::resp::Reply;

std::string reply_to_batch(const std::vector<Answer>& keys, const std::optional<Error>& error) {
  std::string bytes;
  Reply(bytes, router::resp::Protocol::kResp2).answers(keys, error, Reply::Shape::kArray);
  return bytes;
}

TEST(RespReply, SaysStoredOnlyIfEveryKeyIs) {
  using enum Answer;
  EXPECT_TRUE(reply_to_batch({kNew, kStored}, std::nullopt).starts_with("-ERR stored, but"));
  EXPECT_EQ(reply_to_batch({kStored, kFailed}, Error(ErrorCode::kUnavailable, "timed out")),
            "-ERR timed out\r\n");
  EXPECT_EQ(reply_to_batch({kStored, kFailed}, Error(ErrorCode::kFull, "")),
            "-ERR non scaling filter is full\r\n");
}

}  // namespace
}  // namespace bloomgrid::test
