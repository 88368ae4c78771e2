#include "cluster/control/records.h"

#include <capnp/message.h>
#include <capnp/serialize-packed.h>
#include <kj/io.h>

#include <bit>

#include "cluster/control/map_convert.h"
#include "schema/convert.h"

namespace bloomgrid::wire {

static void write(Registration::Builder out, const cluster::Registration& node) {
  out.setId(raw(node.id));
  out.setAddress(node.address);
  out.setZone(node.zone);
  out.setWeight(node.weight);
  out.setCluster(node.cluster);
}

static cluster::Registration read(Registration::Reader in) {
  return {.id = NodeId{in.getId()},
          .address = in.getAddress(),
          .zone = in.getZone(),
          .weight = in.getWeight(),
          .cluster = in.getCluster()};
}

static void require(bool sound) {
  if (!sound) throw bloomgrid::Error(ErrorCode::kInvalid, "a malformed slot map or slot set");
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

namespace bloomgrid::cluster {
namespace {

constexpr char kFormatVersion = 1;

template <typename Record, typename Fill>
std::string encode_record(Fill fill) {
  capnp::MallocMessageBuilder message;
  fill(message.initRoot<Record>());
  kj::VectorOutputStream bytes;
  capnp::writePackedMessage(bytes, message);
  return kFormatVersion + wire::to_string(bytes.getArray().asConst());
}

template <typename Record, typename Read>
auto decode_record(std::string_view bytes, Read read) {
  if (!bytes.starts_with(kFormatVersion)) {
    throw Error(ErrorCode::kInvalid, "a cluster record is not in a format that this release reads");
  }
  try {
    kj::ArrayInputStream input(wire::pack(bytes.substr(1)));
    capnp::PackedMessageReader message(input);
    return read(message.getRoot<Record>());
  } catch (const kj::Exception&) {
    throw Error(ErrorCode::kDamaged, "a cluster record cannot be decoded");
  }
}

}  // namespace

std::string encode(const SlotMap& map) {
  return encode_record<wire::SlotMap>([&](auto out) { wire::write(out, map); });
}

std::string encode(const Registration& node) {
  return encode_record<wire::Registration>([&](auto out) { wire::write(out, node); });
}

std::string encode(const Binding& binding) {
  return encode_record<wire::Binding>([&](wire::Binding::Builder out) {
    out.setName(wire::pack(binding.name));
    out.setId(raw(binding.id));
    wire::write(out.initPlan(), binding.plan);
    wire::write(out.initHashing(), binding.hashing);
    out.setPending(binding.pending);
    out.setRetiring(wire::pack(binding.retiring));
    out.setLostPartitions(binding.lost_partitions);
    out.setVersion(binding.version);
    out.setRenamed(binding.renamed_to.has_value());
    if (binding.renamed_to) out.setRenamedTo(wire::pack(*binding.renamed_to));
    out.setExpiresAtMillis(binding.expires_at.value_or(WallTime()).time_since_epoch().count());
    if (!binding.loading) return;
    auto loading = out.initLoading();
    loading.setStaged(binding.loading->staged);
    loading.setSource(binding.loading->source);
    loading.setNext(binding.loading->next.packed());
  });
}

std::string encode(const StoredRoles& roles) {
  return encode_record<wire::Roles>([&](wire::Roles::Builder out) {
    wire::write(out.initMap(), *roles.map);
    out.setDistrusted(wire::pack_slots(roles.distrusted));
    out.setWindowLagMillis(roles.window_lag.count());
  });
}

MapPtr decode_map(std::string_view bytes) {
  return decode_record<wire::SlotMap>(bytes, [](auto in) { return wire::read(in); });
}

Registration decode_registration(std::string_view bytes) {
  return decode_record<wire::Registration>(bytes, [](auto in) { return wire::read(in); });
}

Binding decode_binding(std::string_view bytes) {
  return decode_record<wire::Binding>(bytes, [](wire::Binding::Reader in) {
    Binding binding{.name = wire::to_string(in.getName()),
                    .id = FilterId{in.getId()},
                    .plan = wire::read(in.getPlan()),
                    .hashing = wire::read(in.getHashing()),
                    .pending = in.getPending(),
                    .retiring = wire::unpack<Retiring>(in.getRetiring()),
                    .lost_partitions = in.getLostPartitions(),
                    .version = in.getVersion()};
    if (in.getRenamed()) binding.renamed_to = wire::to_string(in.getRenamedTo());
    if (const std::int64_t millis = in.getExpiresAtMillis(); millis != 0) {
      binding.expires_at = WallTime(WallTime::duration(millis));
    }
    if (in.hasLoading()) {
      const auto loading = in.getLoading();
      binding.loading = {loading.getStaged(), loading.getSource(),
                         ExtentId::unpack(loading.getNext())};
    }
    validate(binding.plan);
    return binding;
  });
}

StoredRoles decode_roles(std::string_view bytes) {
  return decode_record<wire::Roles>(bytes, [](wire::Roles::Reader in) {
    return StoredRoles{wire::read(in.getMap()), wire::unpack_slots(in.getDistrusted()),
                       WallTime::duration(in.getWindowLagMillis())};
  });
}

}  // namespace bloomgrid::cluster
