#include <gtest/gtest.h>

#include "tests/simulation/script.h"

namespace bloomgrid::sim {
namespace {

// Why the node's comparison with its peers fails; empty if it does not.
std::string verify_at(Script& s, Party node) {
  std::optional<std::string> trouble;
  s.grid.service(node).call({s.grid.id(node)}, cluster::Verify{cluster::SlotSet().set(0)},
                            [&](const Result<cluster::Verified>& verified) {
                              trouble = verified.ok() ? "" : verified.error().what();
                            });
  s.await("the comparison ends", [&] { return trouble.has_value(); });
  return trouble.value_or("unfinished");
}

TEST(Simulation, VerifyNamesAMemberThatLacksAPartitionWhichARestartBringsBack) {
  Timeline timeline(1);
  Script script(timeline, {});
  script.store_keys(kRouterA);
  script.grid.core(1).holdings.drop(script.filter());

  EXPECT_EQ(verify_at(script, 0), "");
  EXPECT_EQ(verify_at(script, 1),
            script.grid.map().find(script.grid.id(1))->address +
                " lacks part of the filter \"f\": restart that node, and it will copy it");

  script.restart(1);
  script.await_proven(1);
  EXPECT_EQ(verify_at(script, 1), "");
  script.heal_and_empty();
  EXPECT_EQ(timeline.violation(), "");
}

TEST(Simulation, VerifyPassesOverAFilterThatIsHalfMade) {
  Timeline timeline(1);
  Script script(timeline, {});
  script.hold_requests(kinds<cluster::Order>(), kAll, only(1));
  script.client.create(kRouterA, "g", 7, kSmallFilter, [](const Status&) {});
  script.await("node 0 opens it", [&] { return script.grid.core(0).holdings.all().size() == 2; });

  EXPECT_EQ(verify_at(script, 1), "");
  EXPECT_EQ(script.grid.core(1).holdings.all().size(), 1U);
  EXPECT_EQ(timeline.violation(), "");
}

TEST(Simulation, VerifyPassesOverAFilterThatIsHalfDropped) {
  Timeline timeline(1);
  Script script(timeline, {});
  script.hold_requests(kinds<cluster::Order>(), kAll, only(0));
  script.client.drop(kRouterA, kName, [](const Status&) {});
  script.await("node 1 drops it", [&] { return script.grid.core(1).holdings.all().empty(); });

  EXPECT_EQ(verify_at(script, 1), "");
  EXPECT_EQ(script.grid.core(0).holdings.all().size(), 1U);
  EXPECT_EQ(timeline.violation(), "");
}

}  // namespace
}  // namespace bloomgrid::sim
