// How the SDK reports refusals, and finds its credentials.

#include <bloomgrid/client.h>
#include <gtest/gtest.h>

#include <fstream>

#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

template <typename Work>
std::optional<ErrorCode> code_of(Work work) try {
  work();
  return std::nullopt;
} catch (const Error& error) {
  return error.code();
}

class SecureSdk : public testing::Test {
 protected:
  [[nodiscard]] std::string file(const std::string& name) const { return folder.path() / name; }

  [[nodiscard]] std::vector<std::string> make_secrets() const {
    EXPECT_EQ(run({SECRETS_SCRIPT, folder.path(), "127.0.0.1"}).status, 0);
    return {"--tls-cert=" + file("127.0.0.1.pem"), "--tls-key=" + file("127.0.0.1.pem"),
            "--read-token-file=" + file("read.token"), "--write-token-file=" + file("write.token")};
  }

  // A retry would outlast the test.
  [[nodiscard]] Config config(const std::string& lines) const {
    std::ofstream(file("client.yml"))
        << "servers: " << server.address() << "\ntimeout: 1h\ntlsCa: ca.crt\n"
        << "bloom-filter: {name: f, failOpen: true}\n"
        << lines;
    return Config::load(file("client.yml"));
  }

  ScratchDir folder;
  TestServer server{make_secrets()};
};

TEST_F(SecureSdk, ARefusalComesAtOnceAppliesNothingAndDoesNotFailOpen) {
  const Filter writer = connect(config("tokenFile: write.token"));
  for (const char* lines : {"", "token: not-one-of-its-tokens"}) {
    const Config stranger = config(lines);
    const Filter filter = Client(stranger.client).filter("f", stranger.filter);
    EXPECT_EQ(code_of([&] { filter.add("k"); }), ErrorCode::kUnauthenticated);
    EXPECT_EQ(code_of([&] { (void)filter.contains("k"); }), ErrorCode::kUnauthenticated);
  }
  const Filter reader = Client(config("tokenFile: read.token").client).open("f");
  EXPECT_EQ(code_of([&] { reader.add("k"); }), ErrorCode::kForbidden);
  EXPECT_FALSE(reader.contains("k"));
  writer.add("k");
  EXPECT_TRUE(reader.contains("k"));
}

TEST_F(SecureSdk, ItLogsInAgainAfterARestartAndHearsThatItsTokenWasReplaced) {
  const Filter filter = connect(config("tokenFile: write.token"));
  filter.add("k");
  server.restart();
  EXPECT_TRUE(filter.contains("k"));

  std::ofstream(file("write.token")) << "another-token-altogether";
  server.restart();
  // The first may have been sent on the old connection.
  EXPECT_TRUE(code_of([&] { filter.add("l"); }).has_value());
  EXPECT_EQ(code_of([&] { filter.add("l"); }), ErrorCode::kUnauthenticated);
}

TEST_F(SecureSdk, UnfitSettingsAreRefused) {
  for (const char* lines : {"tokenFile: missing", "token: x\ntokenFile: read.token"}) {
    EXPECT_EQ(code_of([&] { (void)config(lines); }), ErrorCode::kInvalid) << lines;
  }
  EXPECT_EQ(code_of([&] { Client({.tls_ca = file("read.token")}); }), ErrorCode::kInvalid);
}

}  // namespace
}  // namespace bloomgrid::test
