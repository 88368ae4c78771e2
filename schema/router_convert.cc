#include "schema/router_convert.h"

#include <algorithm>

namespace bloomgrid::wire {

void write(KeyAnswers::Builder out, const Answers& answers) {
  out.setAnswers(pack(answers.keys));
  if (answers.error) write(out.initError(), *answers.error);
}

Answers read(KeyAnswers::Reader in, std::size_t keys) {
  Answers answers{.keys = unpack<Answer>(in.getAnswers())};
  if (in.hasError()) answers.error = read(in.getError());
  if (answers.error && answers.keys.empty()) answers.keys.resize(keys, Answer::kFailed);
  if (answers.keys.size() != keys ||
      (!answers.error && std::ranges::count(answers.keys, Answer::kFailed) > 0)) {
    throw bloomgrid::Error(ErrorCode::kUnavailable, "the server has left keys unanswered");
  }
  return answers;
}

void write(HashSpec::Builder out, const bloomgrid::HashSpec& spec) {
  write(out.initHashing(), {spec.function, spec.seed.value_or(0), spec.name});
  out.setOwnSeed(spec.seed.has_value());
}

bloomgrid::HashSpec read(HashSpec::Reader in) {
  const bloomgrid::Hashing hashing = read(in.getHashing());
  return {hashing.function, in.getOwnSeed() ? std::optional(hashing.seed) : std::nullopt,
          hashing.name};
}

void write(FilterInfo::Builder out, const bloomgrid::FilterInfo& info) {
  out.setName(pack(info.name));
  write(out.initSpec(), info.spec);
  out.setHashes(info.hashes);
  out.setLayers(info.layers);
  out.setBits(info.bits);
  out.setCurrentCapacity(info.current_capacity);
  out.setInserted(info.inserted);
  out.setLostPartitions(info.lost_partitions);
  write(out.initHashing(), info.hashing);
  if (info.expires_in_millis)
    out.setExpiresInMillis(static_cast<std::int64_t>(*info.expires_in_millis));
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
                             .inserted = in.getInserted(),
                             .lost_partitions = in.getLostPartitions(),
                             .hashing = read(in.getHashing())};
  if (in.getExpiresInMillis() >= 0) info.expires_in_millis = in.getExpiresInMillis();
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
    row.setWeight(node.weight);
  });
  auto losses = out.initFiltersWithLosses(count(status.filters_with_losses));
  for (unsigned i = 0; i < losses.size(); ++i) losses.set(i, pack(status.filters_with_losses[i]));
  if (!status.rebalance) return;
  auto progress = out.initRebalance();
  progress.setBytes(status.rebalance->bytes);
  progress.setBytesLeft(status.rebalance->bytes_left);
  progress.setSlotsLeft(status.rebalance->slots_left);
  progress.setBlocker(status.rebalance->blocker);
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
                      .version = row.getVersion(),
                      .weight = row.getWeight()};
  };
  const auto it = in.getRebalance();
  const RebalanceProgress progress{it.getBytes(), it.getBytesLeft(), it.getSlotsLeft(),
                                   it.getBlocker()};
  return {.health = static_cast<Health>(in.getHealth()),
          .reason = in.getReason(),
          .epoch = in.getEpoch(),
          .replicas = in.getReplicas(),
          .nodes = read_each(in.getNodes(), read_node),
          .rebalance = in.hasRebalance() ? std::optional(progress) : std::nullopt,
          .filters_with_losses = read_each(in.getFiltersWithLosses(), to_string)};
}

void write(RebalanceSpec::Builder out, const bloomgrid::RebalanceSpec& spec) {
  if (spec.reweight) {
    out.setNode(pack(spec.reweight->node));
    out.setWeight(spec.reweight->weight);
  }
  out.setReplicas(spec.replicas);
  out.setBytesPerSecond(spec.bytes_per_second);
  out.setDryRun(spec.dry_run);
}

bloomgrid::RebalanceSpec read(RebalanceSpec::Reader in) {
  bloomgrid::RebalanceSpec spec{{}, in.getReplicas(), in.getBytesPerSecond(), in.getDryRun()};
  if (in.hasNode()) spec.reweight = {to_string(in.getNode()), in.getWeight()};
  return spec;
}

void write(RebalancePlan::Builder out, const bloomgrid::RebalancePlan& plan) {
  write_each(out.initNodes(count(plan.nodes)), plan.nodes, [](auto row, const auto& node) {
    row.setAddress(node.address);
    row.setWeight(node.weight);
    row.setSlotsBefore(node.slots_before);
    row.setSlotsAfter(node.slots_after);
    row.setBytesBefore(node.bytes_before);
    row.setBytesAfter(node.bytes_after);
  });
  out.setReplicas(plan.replicas);
  out.setCopies(plan.copies);
  out.setBytes(plan.bytes);
}

bloomgrid::RebalancePlan read(RebalancePlan::Reader in) {
  const auto read_node = [](RebalancePlan::Node::Reader row) {
    return bloomgrid::RebalancePlan::Node{row.getAddress(),     row.getWeight(),
                                          row.getSlotsBefore(), row.getSlotsAfter(),
                                          row.getBytesBefore(), row.getBytesAfter()};
  };
  return {read_each(in.getNodes(), read_node), in.getReplicas(), in.getCopies(), in.getBytes()};
}

void write(ReplicaCheck::Builder out, const bloomgrid::ReplicaCheck& check) {
  out.setAddress(check.address);
  out.setPages(check.pages);
  out.setLacking(check.lacking);
}

bloomgrid::ReplicaCheck read(ReplicaCheck::Reader in) {
  return {in.getAddress(), in.getPages(), in.getLacking()};
}

void write(Recovery::Builder out, const bloomgrid::Recovery& recovery) {
  out.setMapRebuilt(recovery.map_rebuilt);
  out.setFilters(recovery.filters);
  out.setBindingsChanged(recovery.bindings_changed);
  out.setSlotsLost(recovery.slots_lost);
  write_each(out.initLosses(count(recovery.losses)), recovery.losses,
             [](auto row, const auto& loss) {
               row.setFilter(pack(loss.filter));
               row.setLostPartitions(loss.lost_partitions);
               row.setPartitions(loss.partitions);
             });
}

bloomgrid::Recovery read(Recovery::Reader in) {
  const auto read_loss = [](Recovery::Loss::Reader row) {
    return bloomgrid::Recovery::Loss{to_string(row.getFilter()), row.getLostPartitions(),
                                     row.getPartitions()};
  };
  return {in.getMapRebuilt(), in.getFilters(), in.getBindingsChanged(), in.getSlotsLost(),
          read_each(in.getLosses(), read_loss)};
}

}  // namespace bloomgrid::wire
