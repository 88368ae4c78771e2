#include "cluster/control/map_convert.h"

#include <bit>

#include "schema/convert.h"

namespace bloomgrid::wire {
namespace {

void require(bool sound) {
  if (!sound) throw bloomgrid::Error(ErrorCode::kInvalid, "a malformed slot map or slot set");
}

}  // namespace

void write(Registration::Builder out, const cluster::Registration& node) {
  out.setId(raw(node.id));
  out.setAddress(node.address);
  out.setZone(node.zone);
  out.setWeight(node.weight);
  out.setCluster(node.cluster);
}

cluster::Registration read(Registration::Reader in) {
  return {.id = NodeId{in.getId()},
          .address = in.getAddress(),
          .zone = in.getZone(),
          .weight = in.getWeight(),
          .cluster = in.getCluster()};
}

void write(Progress::Builder out, const cluster::Progress& progress) {
  out.setRun(progress.run);
  out.setLogPosition(progress.log_position);
}

cluster::Progress read(Progress::Reader in) { return {in.getRun(), in.getLogPosition()}; }

void write(SlotMap::Builder out, const cluster::SlotMap& map) {
  out.setCluster(map.cluster);
  out.setSeed(map.seed);
  out.setEpoch(raw(map.epoch));
  out.setReplicas(map.replicas);
  out.setReplaceAfterSeconds(map.replace_after.count());
  write_each(out.initNodes(count(map.nodes)), map.nodes, [](auto row, const auto& node) {
    write(row.initRegistration(), node);
    write(row.initProgress(), node.progress);
  });
  const auto index_of = [&](NodeId node) {
    return static_cast<std::uint16_t>(map.find(node) - map.nodes.data());
  };
  const auto write_nodes = [&](capnp::List<std::uint16_t>::Builder list, const auto& nodes) {
    for (unsigned i = 0; i < nodes.size(); ++i) list.set(i, index_of(nodes[i]));
  };
  write_each(out.initSlots(count(map.slots)), map.slots, [&](auto row, const cluster::Slot& slot) {
    write_nodes(row.initMembers(count(slot.members)), slot.members);
    write_nodes(row.initWanted(count(slot.wanted)), slot.wanted);
    if (slot.joiner) row.setJoiner(index_of(*slot.joiner));
    row.setEpoch(raw(slot.epoch));
    row.setTerm(raw(slot.term));
    row.setLost(slot.lost);
  });
  out.setRemoved(pack(map.removed));
  out.setHasLostData(map.has_lost_data);
  if (!map.rebalance) return;
  auto rebalance = out.initRebalance();
  rebalance.setReplicas(map.rebalance->replicas);
  rebalance.setBytes(map.rebalance->bytes);
  rebalance.setBytesPerSecond(map.rebalance->bytes_per_second);
}

cluster::MapPtr read(SlotMap::Reader in) {
  cluster::SlotMap map{.cluster = in.getCluster(),
                       .seed = in.getSeed(),
                       .epoch = Epoch{in.getEpoch()},
                       .replicas = in.getReplicas(),
                       .replace_after = std::chrono::seconds(in.getReplaceAfterSeconds()),
                       .removed = unpack<NodeId>(in.getRemoved()),
                       .has_lost_data = in.getHasLostData()};
  if (const auto rebalance = in.getRebalance(); in.hasRebalance()) {
    map.rebalance = {rebalance.getReplicas(), rebalance.getBytes(), rebalance.getBytesPerSecond()};
  }
  map.nodes = read_each(in.getNodes(), [](SlotMap::Node::Reader row) {
    return cluster::NodeEntry{read(row.getRegistration()), read(row.getProgress())};
  });
  const auto node_at = [&](std::size_t index) {
    require(index < map.nodes.size());
    return map.nodes[index].id;
  };
  require(std::has_single_bit(in.getSlots().size()) && in.getSlots().size() <= cluster::kSlots);
  map.slots = read_each(in.getSlots(), [&](SlotMap::Slot::Reader row) {
    cluster::Slot slot{.members = read_each(row.getMembers(), node_at),
                       .wanted = read_each(row.getWanted(), node_at),
                       .epoch = Epoch{row.getEpoch()},
                       .term = Epoch{row.getTerm()},
                       .lost = row.getLost()};
    if (row.getJoiner() >= 0) slot.joiner = node_at(row.getJoiner());
    require(!slot.members.empty() && !slot.wanted.empty());
    return slot;
  });
  return std::make_shared<const cluster::SlotMap>(std::move(map));
}

// A bitset is its bits in order, in little-endian words; a test pins that.
static_assert(sizeof(cluster::SlotSet) == cluster::kSlots / 8);

capnp::Data::Reader pack_slots(const cluster::SlotSet& slots) { return pack(std::span(&slots, 1)); }

cluster::SlotSet unpack_slots(capnp::Data::Reader in) {
  require(in.size() == sizeof(cluster::SlotSet));
  return unpack<cluster::SlotSet>(in).front();
}

}  // namespace bloomgrid::wire
