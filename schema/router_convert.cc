#include "schema/router_convert.h"

namespace bloomgrid::wire {

void write(KeyAnswers::Builder out, const Answers& answers) {
  out.setAnswers(pack(answers.keys));
  if (answers.error) write(out.initError(), *answers.error);
}

Answers read(KeyAnswers::Reader in, std::size_t keys) {
  Answers answers{.keys = unpack<Answer>(in.getAnswers())};
  if (in.hasError()) answers.error = read(in.getError());
  if (answers.error && answers.keys.empty()) answers.keys.resize(keys, Answer::kFailed);
  if (answers.keys.size() != keys) {
    throw bloomgrid::Error(ErrorCode::kUnavailable, "the server answered another number of keys");
  }
  return answers;
}

void write(FilterInfo::Builder out, const bloomgrid::FilterInfo& info) {
  out.setName(pack(info.name));
  write(out.initSpec(), info.spec);
  out.setHashes(info.hashes);
  out.setLayers(info.layers);
  out.setBits(info.bits);
  out.setCurrentCapacity(info.current_capacity);
  out.setInserted(info.inserted);
  if (!info.estimates) return;
  auto estimates = out.initEstimates();
  estimates.setFillRatio(info.estimates->fill_ratio);
  estimates.setCount(info.estimates->count);
  estimates.setErrorRate(info.estimates->error_rate);
}

bloomgrid::FilterInfo read(FilterInfo::Reader in) {
  bloomgrid::FilterInfo info{.name = to_string(in.getName()),
                             .spec = read(in.getSpec()),
                             .hashes = in.getHashes(),
                             .layers = in.getLayers(),
                             .bits = in.getBits(),
                             .current_capacity = in.getCurrentCapacity(),
                             .inserted = in.getInserted()};
  if (in.hasEstimates()) {
    const auto estimates = in.getEstimates();
    info.estimates = {estimates.getFillRatio(), estimates.getCount(), estimates.getErrorRate()};
  }
  return info;
}

void write(ClusterStatus::Builder out, const bloomgrid::ClusterStatus& status) {
  out.setHealth(static_cast<ClusterStatus::Health>(status.health));
  out.setReason(status.reason);
  out.setEpoch(status.epoch);
  out.setReplicas(status.replicas);
  write_each(out.initNodes(count(status.nodes)), status.nodes, [](auto row, const auto& node) {
    row.setId(node.id);
    row.setAddress(node.address);
    row.setZone(node.zone);
    row.setState(static_cast<ClusterStatus::Node::State>(node.state));
    row.setDetail(node.detail);
    row.setSlots(node.slots);
    row.setPrimaries(node.primaries);
    row.setWantedSlots(node.wanted_slots);
    row.setMemoryUsed(node.memory_used);
    row.setMemoryLimit(node.memory_limit);
    row.setDiskUsed(node.disk_used);
    row.setVersion(node.version);
  });
}

bloomgrid::ClusterStatus read(ClusterStatus::Reader in) {
  const auto read_node = [](ClusterStatus::Node::Reader row) {
    return NodeStatus{.id = row.getId(),
                      .address = row.getAddress(),
                      .zone = row.getZone(),
                      .state = static_cast<NodeState>(row.getState()),
                      .detail = row.getDetail(),
                      .slots = row.getSlots(),
                      .primaries = row.getPrimaries(),
                      .wanted_slots = row.getWantedSlots(),
                      .memory_used = row.getMemoryUsed(),
                      .memory_limit = row.getMemoryLimit(),
                      .disk_used = row.getDiskUsed(),
                      .version = row.getVersion()};
  };
  return {.health = static_cast<Health>(in.getHealth()),
          .reason = in.getReason(),
          .epoch = in.getEpoch(),
          .replicas = in.getReplicas(),
          .nodes = read_each(in.getNodes(), read_node)};
}

}  // namespace bloomgrid::wire
