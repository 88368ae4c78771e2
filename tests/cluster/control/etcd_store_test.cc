#include "cluster/control/etcd_store.h"

#include <gmock/gmock.h>

#include "common/net/http_client.h"
#include "common/net/http_message.h"
#include "common/net/http_server.h"
#include "common/net/tcp.h"
#include "tests/cluster/control/store_driver.h"
#include "tests/support/eventually.h"
#include "tests/support/test_etcd.h"

namespace bloomgrid::test {
namespace {

using cluster::parse_etcd_urls;
using testing::HasSubstr;

constexpr std::nullopt_t kAnyKey = std::nullopt;

// Calls the gateway as another user of the same etcd would, and returns its reply.
std::string post(const std::string& url, const std::string& path, const std::string& body) {
  net::Loop loop;
  std::optional<net::HttpClient> client;
  std::promise<Result<net::HttpClient::Reply>> reply;
  loop.run_and_wait([&] {
    client.emplace(loop, parse_etcd_urls(url).members.front());
    client->post({path, body, kPatience}, [&](auto it) { reply.set_value(std::move(it)); });
  });
  const auto result = reply.get_future().get();
  loop.stop([&] { client.reset(); });
  EXPECT_EQ(result->status, 200U) << result->body;
  return result->body;
}

// A web server that is not etcd, and gives every request the same reply.
class Impostor {
 public:
  explicit Impostor(const net::HttpResponse& response) {
    loop_.run_and_wait([&] {
      server_ = net::serve_http(loop_, [response](const auto&) { return response; });
      listener_ = std::make_unique<net::Listener>(loop_, net::Address{"127.0.0.1", 0});
      listener_->start({{&loop_, server_.get()}});
    });
  }
  ~Impostor() {
    loop_.stop([this] {
      listener_.reset();
      server_.reset();
    });
  }

  [[nodiscard]] std::string address() const { return listener_->address().text(); }

 private:
  net::Loop loop_;
  std::unique_ptr<net::Server> server_;
  std::unique_ptr<net::Listener> listener_;
};

void start_watching(StoreDriver& store) {
  store.watch();
  ASSERT_TRUE(eventually([&] { return store.hints(kAnyKey) == 1; }));
}

TEST(EtcdStore, EndpointsAreHttpUrlsOrAddresses) {
  const auto endpoints = parse_etcd_urls("http://127.0.0.1:1/,localhost:2,http://[::1]:3").members;
  ASSERT_EQ(endpoints.size(), 3U);
  EXPECT_EQ(endpoints[0].text(), "127.0.0.1:1");
  EXPECT_EQ(endpoints[1].text(), "localhost:2");
  EXPECT_EQ(endpoints[2].text(), "[::1]:3");
  EXPECT_TRUE(parse_etcd_urls("https://a:1,https://b:1").https);
  for (const char* bad : {"", "localhost", "unix://localhost:1", "https://a:1,http://b:1",
                          "a:1,https://b:1", ",localhost:1", "localhost:1/x"}) {
    EXPECT_THROW(parse_etcd_urls(bad), Error) << bad;
  }
}

TEST(EtcdStore, AFailureNamesEveryEndpoint) {
  const ReservedPort first;
  const ReservedPort second;
  const auto read = StoreDriver(first.address() + "," + second.address()).get("a");
  ASSERT_TRUE(read.is(ErrorCode::kUnreachable));
  EXPECT_THAT(read.error().what(), HasSubstr("etcd at " + first.address()));
  EXPECT_THAT(read.error().what(), HasSubstr("etcd at " + second.address()));
}

TEST(EtcdStore, AServerThatIsNotEtcdNeverMakesAKeyLookAbsent) {
  const std::vector<net::HttpResponse> replies = {
      {.body = "{}"},
      {.body = "<html>"},
      {.status = 404, .body = "not found"},
      {.status = 503, .body = "[]"},
      {.body = R"({"header": {"revision": "x"}})"},
      {.body = R"({"header": {"revision": "1"}, "kvs": 1})"},
      {.body = R"({"header": {"revision": "1"}, "kvs": [{"key": "YQ=="}]})"}};
  for (const net::HttpResponse& reply : replies) {
    const Impostor server(reply);
    const auto read = StoreDriver(server.address()).get("a");
    ASSERT_FALSE(read.ok()) << reply.body;
    EXPECT_TRUE(is_passing(read.error().code()));
    EXPECT_THAT(read.error().what(), HasSubstr("etcd at " + server.address()));
  }
}

TEST(HttpReplies, AnEmptyChunkedBodyMayComeAByteAtATime) {
  net::http::response_parser<net::http::string_body> parser;
  boost::beast::flat_buffer input;
  for (const char byte :
       std::string("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n")) {
    *static_cast<char*>(input.prepare(1).data()) = byte;
    input.commit(1);
    ASSERT_FALSE(net::parse(parser, input));
  }
  EXPECT_TRUE(parser.is_done());
}

TEST(EtcdStore, KeepsToItsPrefixAndPassesOnWhatEtcdRefuses) {
  TestEtcd etcd;
  etcd.start();
  const ReservedPort nobody;
  StoreDriver store(nobody.address() + "," + etcd.url());
  store.put("a", "1");  // nothing was sent to the first endpoint, so a commit may go on

  // In base64: "/bloomgrid/a", and "/bloomgrid0", which is the first key past the prefix.
  EXPECT_THAT(post(etcd.url(), "/v3/kv/range", R"({"key": "L2Jsb29tZ3JpZC9h"})"), HasSubstr("kvs"));
  post(etcd.url(), "/v3/kv/put", R"({"key": "L2Jsb29tZ3JpZDA="})");
  EXPECT_EQ(store.list("")->size(), 1U);

  const auto too_big = store.commit({{{"b", 0}}, {{"b", std::string(1'600'000, 'x')}}});
  ASSERT_TRUE(too_big.is(ErrorCode::kInvalid));
  EXPECT_THAT(too_big.error().what(), HasSubstr("request is too large"));
}

TEST(EtcdStore, ARefusalThatWillLastIsExplainedAndLoggedOnce) {
  TestEtcd etcd;
  etcd.start();
  StoreDriver store(etcd.url());
  testing::internal::CaptureStderr();
  post(etcd.url(), "/v3/maintenance/alarm", R"({"action": "ACTIVATE", "alarm": "NOSPACE"})");
  const auto claimed = store.claim("lead", std::chrono::seconds(2));
  post(etcd.url(), "/v3/auth/user/add", R"({"name": "root", "password": "secret"})");
  post(etcd.url(), "/v3/auth/role/add", R"({"name": "root"})");
  post(etcd.url(), "/v3/auth/user/grant", R"({"user": "root", "role": "root"})");
  post(etcd.url(), "/v3/auth/enable", "{}");
  const auto read = store.get("a");
  const std::string log = testing::internal::GetCapturedStderr();

  ASSERT_TRUE(claimed.is(ErrorCode::kStorage));
  EXPECT_THAT(log, HasSubstr("disarm its alarm"));
  EXPECT_EQ(std::ranges::count(log, '\n'), 1) << log;
  ASSERT_TRUE(read.is(ErrorCode::kInvalid));
  EXPECT_THAT(read.error().what(), HasSubstr("passwords are not supported"));
}

TEST(EtcdStore, AClaimThatHasLostItsLeaseIsTakenOver) {
  TestEtcd etcd;
  etcd.start();
  StoreDriver store(etcd.url());
  store.put("lead", "");
  EXPECT_TRUE(*store.claim("lead", std::chrono::seconds(60)));
  EXPECT_FALSE(*StoreDriver(etcd.url()).claim("lead", std::chrono::seconds(60)));
}

TEST(EtcdStore, AMemberWithoutQuorumAnswersNothing) {
  TestEtcd etcd(3);
  etcd.start();
  StoreDriver store(etcd.url());
  store.put("a", "1");
  ASSERT_TRUE(*store.claim("lead", std::chrono::seconds(60)));
  etcd.member(1).kill();
  etcd.member(2).kill();
  EXPECT_TRUE(store.get("a").is(ErrorCode::kUnavailable));
  EXPECT_TRUE(store.claim("lead", std::chrono::seconds(60)).is(ErrorCode::kUnavailable));
}

TEST(EtcdStore, AHungMemberIsLeftForTheNextButItsCommitIsNotResent) {
  TestEtcd etcd(3);
  etcd.start();
  StoreDriver writer(etcd.urls());
  StoreDriver reader(etcd.urls());
  StoreDriver watcher(etcd.urls());
  StoreDriver others(etcd.url(1));
  writer.put("before", "1");
  start_watching(watcher);

  etcd.member(0).pause();
  ASSERT_TRUE(eventually([&] { return others.commit({{{"during", 0}}, {{"during", "2"}}}).ok(); }));
  EXPECT_TRUE(writer.commit({{{"unsure", 0}}, {{"unsure", ""}}}).is(ErrorCode::kUnavailable));
  EXPECT_EQ(others.value("unsure"), std::nullopt);
  writer.put("after", "3");
  EXPECT_EQ(reader.value("after"), "3");
  // The watch's connection is open and silent. Its replacement misses nothing.
  EXPECT_TRUE(eventually([&] { return watcher.hints("after") == 1; }));
  EXPECT_EQ(watcher.hints("during"), 1U);
  EXPECT_EQ(watcher.hints(kAnyKey), 1U);
}

TEST(EtcdStore, AWatchThatCompactionHasOvertakenSaysSoAndGoesOn) {
  TestEtcd etcd;
  etcd.start();
  StoreDriver store(etcd.url());
  start_watching(store);
  const cluster::Revision last_seen = store.put("before", "");

  post(etcd.url(), "/v3/kv/put", R"({"key": "YQ=="})");
  post(etcd.url(), "/v3/kv/compaction", R"({"revision": )" + std::to_string(last_seen + 1) + "}");
  ASSERT_TRUE(eventually([&] { return store.hints(kAnyKey) == 2; }));
  store.put("after", "");
  EXPECT_TRUE(eventually([&] { return store.hints("after") == 1; }));
}

TEST(EtcdStore, AHandleOutlivesARestartOfEtcd) {
  TestEtcd etcd;
  StoreDriver store(etcd.url());
  store.watch();
  etcd.start();
  ASSERT_TRUE(eventually([&] { return store.hints(kAnyKey) == 1; }));
  store.put("before", "1");
  ASSERT_TRUE(*store.claim("lead", std::chrono::seconds(60)));

  etcd.member().kill();
  etcd.start();
  store.put("at once", "2");  // not on a connection that died while it was idle
  EXPECT_EQ(store.value("before"), "1");
  EXPECT_FALSE(*StoreDriver(etcd.url()).claim("lead", std::chrono::seconds(60)));
  EXPECT_TRUE(*store.claim("lead", std::chrono::seconds(60)));
  ASSERT_TRUE(eventually([&] { return store.hints(kAnyKey) == 2; }));
  store.put("after", "3");
  EXPECT_TRUE(eventually([&] { return store.hints("after") == 1; }));
}

TEST(EtcdStore, CallsToAHungEtcdEndAndTheirQueueIsBounded) {
  TestEtcd etcd;
  etcd.start();
  StoreDriver store(etcd.url());
  etcd.member().pause();
  std::map<ErrorCode, int> failures;
  constexpr int kCalls = 5000;
  const auto flood = [&](cluster::Store& handle, auto done) {
    const auto left = std::make_shared<int>(kCalls);
    for (int call = 0; call < kCalls; ++call) {
      handle.get("a", [&failures, left, done](const auto& read) {
        ++failures[read.error().code()];
        if (--*left == 0) done(Ok{});
      });
    }
  };
  ASSERT_TRUE(store.begin<Ok>(flood).get().ok());
  EXPECT_GT(failures[ErrorCode::kOverloaded], 0);
  EXPECT_GT(failures[ErrorCode::kUnavailable], 0);

  etcd.member().resume();
  EXPECT_TRUE(eventually([&] { return store.get("a").ok(); }));
}

}  // namespace
}  // namespace bloomgrid::test
