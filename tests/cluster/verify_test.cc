// `cluster verify`, and what makes it clean.

#include <future>

#include "cluster/rpc/node_rpc.h"
#include "tests/cluster/traffic.h"
#include "tests/support/eventually.h"

namespace bloomgrid::test {
namespace {

// Gives a node a key behind its peers' backs, as an add that failed half way would.
// It comes from the present primary, or from one that has long been replaced.
enum class Sender { kPrimary, kFormerPrimary };
void plant_key(const cluster::Registration& node, Sender sender) {
  net::Loop loop;
  std::unique_ptr<cluster::NodeLinks> links;
  const auto call = [&]<typename Request>(const Request& request) {
    std::promise<Result<typename Request::Reply>> reply;
    loop.post([&] { links->call(node, request, [&](auto result) { reply.set_value(result); }); });
    return *reply.get_future().get();
  };
  loop.run_and_wait([&] { links = cluster::connect_to_nodes(loop); });
  const cluster::Inventory held = call(cluster::TakeInventory{});
  call(cluster::Replicate{sender == Sender::kPrimary ? held.map->epoch : Epoch{},
                          {{held.filters.at(0).id, {Digest{12345}}, {Mark::stored(0, true)}}}});
  loop.stop([&] { links.reset(); });
}

class Verify : public ClusterTest {
 protected:
  // Once the new controller's own pass is over, so that it does not mend the difference.
  void make_replicas_differ(Sender sender = Sender::kPrimary) {
    cluster.router(cluster.controller()).await_log("have been reconciled");
    const NodeStatus odd = cluster.await(cluster.node_address(0), NodeState::kUp);
    plant_key({NodeId{odd.id}, odd.address}, sender);
  }

  bool come_to_agree() {
    return eventually([&] { return run(command({"cluster", "verify"})).status == 0; });
  }
};

TEST_F(Verify, IsQuietUnderLiveAddsAndFindsAndRepairsARealDifference) {
  start_traffic().add_redis_client();
  const Words verify = {"cluster", "verify"};
  expect(verify, 0, "the replicas agree");

  make_replicas_differ();
  expect(verify, 3, "the replicas differ in ");
  expect({"cluster", "verify", "--repair"}, 0, "repaired ");
  expect(verify, 0, "the replicas agree");
  finish_traffic();
}

TEST_F(Verify, ReplicasComeToAgreeByThemselvesAfterAFault) {
  start();
  make_replicas_differ();
  cluster.node(1).kill();
  cluster.node(1).start();
  cluster.await(Health::kHealthy);
  EXPECT_TRUE(come_to_agree());
}

TEST_F(Verify, ReplicasComeToAgreeByThemselvesAfterALateAddThatChangesNoMap) {
  start();
  make_replicas_differ(Sender::kFormerPrimary);
  cluster.router(cluster.controller()).await_log("took bits for");
  EXPECT_TRUE(come_to_agree());
}

}  // namespace
}  // namespace bloomgrid::test
