#include "cluster/control/records.h"

#include <gtest/gtest.h>

#include "cluster/model/next_step.h"
#include "tests/support/hex.h"
#include "tests/support/keys.h"

namespace bloomgrid::cluster {
namespace {

using test::hex;

SlotMap small_map() {
  const std::vector<Registration> nodes = {{NodeId{7}, "a:1", "east"}, {NodeId{9}, "b:2", "", 3}};
  return {.cluster = 5,
          .seed = 6,
          .epoch = Epoch{4},
          .replicas = 2,
          .replace_after = std::chrono::seconds(600),
          .nodes = {{nodes[0], {1, 2}}, {nodes[1]}},
          .slots = {
              {{NodeId{9}}, NodeId{7}, {NodeId{7}, NodeId{9}}, Epoch{4}, Epoch{2}},
              {{NodeId{7}, NodeId{9}}, std::nullopt, {NodeId{7}, NodeId{9}}, Epoch{1}, Epoch{1}}}};
}

TEST(Records, ANodesRolesKeepTheirStoredForm) {
  const StoredRoles roles{std::make_shared<const SlotMap>(small_map()), SlotSet().set(1).set(1000)};
  EXPECT_EQ(hex(encode(roles)),
            "01104350010200005104050431bd02040105010601040102035802110d27116557000011990241080251"
            "0c03021124025128030211400201070101000011052211052a07613a310f656173740101010201090103"
            "000011052211050a07623a320002510803020fffffffff0104010211190b111913000001010101110d13"
            "110d1301010401040104010102000d2001");
  const StoredRoles read = decode_roles(encode(roles));
  EXPECT_TRUE(*read.map == *roles.map);
  EXPECT_EQ(read.distrusted, roles.distrusted);
}

TEST(Records, ABindingKeepsItsStoredForm) {
  const FilterPlan plan{{.capacity = 10, .error_rate = 0.25, .partitions = 1}, {1, 10, 1, 2}};
  const Binding binding{
      std::string("a\0b", 3),     FilterId{3}, plan, {.seed = 4}, true,
      {{FilterId{1027}, 1}},      2,           5,    "c",         WallTime(std::chrono::seconds(6)),
      Loading{true, 7, {1, 2, 3}}};
  EXPECT_EQ(hex(encode(binding)),
            "0110205004060103110302010503701711151a411402513c020111458211490a11480305616211040611"
            "1803010ac0d03f1002010100010101010a05010200000104110102030304010101630101010731031002");
  EXPECT_EQ(encode(decode_binding(encode(binding))), encode(binding));
}

TEST(Records, ANewerFormatOrATruncatedRecordIsRefused) {
  const std::string bytes = encode(small_map());
  EXPECT_EQ(test::error_of([&] { decode_map("\x02" + bytes.substr(1)); })->code(),
            ErrorCode::kInvalid);
  EXPECT_EQ(test::error_of([&] { decode_map(bytes.substr(0, 20)); })->code(), ErrorCode::kDamaged);
}

TEST(FirstMap, SharesSlotsAndPrimariesEvenlyOverDistinctZones) {
  std::vector<Registration> nodes;
  for (std::uint64_t i = 0; i < 6; ++i) nodes.push_back({NodeId{i + 1}, "", std::to_string(i % 3)});
  const SlotMap map = first_map(nodes, {});
  for (const Registration& node : nodes) {
    EXPECT_EQ(map.slots_where([&](const Slot& it) { return it.has_member(node.id); }).count(), 512);
    EXPECT_NEAR(
        static_cast<double>(
            map.slots_where([&](const Slot& it) { return it.primary() == node.id; }).count()),
        kSlots / 6.0, 3);
  }
  for (const Slot& slot : map.slots) {
    std::set<std::string> zones;
    for (const NodeId node : slot.members) zones.insert(map.find(node)->zone);
    ASSERT_EQ(zones.size(), 3);
  }
}

}  // namespace
}  // namespace bloomgrid::cluster
