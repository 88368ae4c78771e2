#include "cluster/rpc/node_rpc.h"

#include <gtest/gtest.h>

#include <future>

#include "common/net/tcp.h"

namespace bloomgrid::test {
namespace {

constexpr std::size_t kFilters = 70'000;

// Its filters have the longest names, so their list is over 64 MiB.
class CrowdedNode final : public cluster::NodeLinks {
 public:
  void send(const cluster::Registration& /*node*/, cluster::NodeRequest /*request*/,
            Callback<cluster::NodeReply> done) override {
    done(cluster::NodeReply(cluster::Survey::Reply(kFilters, {.label = std::string(1024, 'n')})));
  }
};

TEST(NodeRpc, AReplyMayBeLargerThanAnyRequest) {
  net::Loop loop;
  CrowdedNode node;
  const Tokens no_tokens;
  std::unique_ptr<net::Server> server;
  std::unique_ptr<net::Listener> listener;
  std::unique_ptr<cluster::NodeLinks> links;
  std::promise<Result<cluster::Survey::Reply>> reply;
  loop.run_and_wait([&] {
    server = cluster::serve_node_rpc(loop, node, no_tokens);
    listener = std::make_unique<net::Listener>(loop, net::Address{"127.0.0.1", 0});
    listener->start({{&loop, server.get()}});
    links = cluster::connect_to_nodes(loop);
    links->call({.address = listener->address().text()}, cluster::Survey{},
                [&](auto result) { reply.set_value(std::move(result)); });
  });
  const auto survey = reply.get_future().get();
  loop.stop([&] {
    links.reset();
    listener.reset();
    server.reset();
  });
  ASSERT_TRUE(survey.ok()) << survey.error().what();
  ASSERT_EQ(survey->size(), kFilters);
  EXPECT_EQ(survey->back().label.size(), 1024U);
}

}  // namespace
}  // namespace bloomgrid::test
