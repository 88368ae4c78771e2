// A call that the SDK has resent to another router may still be carried out by the first, once that
// one stops hanging. These tests play that router's part by sending the first attempt late.

#include <gtest/gtest.h>

#include "client/blocking_call.h"
#include "client/handle.h"
#include "tests/support/keys.h"
#include "tests/support/test_server.h"

namespace bloomgrid::test {
namespace {

using namespace std::string_view_literals;
using Router = wire::Router::Client;

class LateCall : public testing::Test {
 protected:
  [[nodiscard]] client::Opened open(std::string_view name) const {
    return client::Handle(session, name, {}).open(true);
  }

  template <typename Fill>
  void expect_refused(ErrorCode code, Fill fill) {
    const Result<Ok> outcome =
        attempt([&] { return client::call_and_wait<Ok>(*session, fill, client::kReadNothing); });
    EXPECT_TRUE(outcome.is(code));
  }

  static constexpr FilterSpec kSpec{.capacity = 1000, .error_rate = 1e-9};
  TestServer server;
  Client client{{.servers = {server.address()}}};
  std::shared_ptr<client::Session> session =
      client::Session::start({.servers = {server.address()}});
  Filter a = client.create("a", kSpec);
  Filter b = client.create("b", kSpec);
};

TEST_F(LateCall, DoesNotRenameAFilterThatHasComeBack) {
  const client::Opened before = open("a");
  a.rename("b", Existing::kReplace);
  b.rename("a");
  client.create("b", kSpec).add("key");
  expect_refused(ErrorCode::kStale, [&](Router& router) {
    auto request = router.renameRequest();
    request.setName(wire::pack("a"sv));
    request.setId(before.id);
    request.setRevision(before.revision);
    request.setTo(wire::pack("b"sv));
    request.setReplace(true);
    return request;
  });
  EXPECT_TRUE(b.contains("key"));
}

TEST_F(LateCall, DoesNotBringBackAnExpiry) {
  const client::Opened before = open("a");
  a.expire(std::chrono::hours(1));
  a.persist();
  expect_refused(ErrorCode::kStale, [&](Router& router) {
    auto request = router.expireRequest();
    request.setName(wire::pack("a"sv));
    request.setId(before.id);
    request.setRevision(before.revision);
    request.setAfterMillis(3'600'000);
    return request;
  });
  EXPECT_FALSE(a.counters().expires_in_millis);
}

TEST_F(LateCall, DoesNotReplaceAFilterThatWasMadeSince) {
  const client::Opened before = open("b");
  client.copy("a", "b", Existing::kReplace);
  b.clear();
  b.add("key");
  expect_refused(ErrorCode::kUnavailable, [&](Router& router) {
    auto request = router.mergeRequest();
    request.initSources(1).set(0, wire::pack("a"sv));
    request.initTo().setName(wire::pack("b"sv));
    request.getTo().setReplace(true);
    request.getTo().setReplaceOnly(before.id);
    return request;
  });
  EXPECT_TRUE(b.contains("key"));
}

}  // namespace
}  // namespace bloomgrid::test
