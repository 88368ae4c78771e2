#include "tests/simulation/script.h"

#include "cluster/control/records.h"

namespace bloomgrid::sim {

void Script::want(const Parties& nodes, std::size_t slot) { grid.set_wanted(slot, ids(nodes)); }

void Script::await_members(const Parties& nodes) {
  await("the members change", [&, all = ids(nodes)] { return grid.map().slots[0].members == all; });
}

void Script::await_joiner(Party node) {
  await("a node joins", [&] { return grid.map().slots[0].joiner == grid.id(node); });
}

void Script::await_proven(Party node) {
  await("a node catches up", [&] { return grid.core(node).replica()->proven()[0]; });
}

void Script::await_map_at(Party node) {
  await("a node learns the map",
        [&] { return grid.core(node).replica()->epoch() == grid.map().epoch; });
}

void Script::await_stopped(Network::BarrierId barrier) {
  await("a message is stopped", [&] { return grid.network.stopped_by(barrier) > 0; });
}

void Script::isolate(Mask parties) {
  grid.network.raise({parties, ~parties});
  grid.network.raise({~parties, parties});
}

Network::BarrierId Script::hold_requests(Mask kinds, Mask from, Mask to) {
  return grid.network.raise({from, to, kinds, 0, Barrier::Effect::kHold});
}

Network::BarrierId Script::hold_replies(Mask kinds, Mask from, Mask to) {
  return grid.network.raise({from, to, 0, kinds, Barrier::Effect::kHold});
}

void Script::restart(Party node) {
  grid.crash(node);
  grid.start(node);
}

void Script::restart_from(Party node, const Folder& copy) {
  grid.crash(node);
  grid.restore(node, copy);
  grid.start(node);
}

void Script::try_keys() {
  const Duration usual = std::exchange(client.timeout, 500ms);
  add(kRouterA, client.fresh_keys(6));
  client.timeout = usual;
}

std::shared_ptr<const Answers> Script::begin_add(const Keys& keys) {
  auto outcome = std::make_shared<Answers>();
  client.add(kRouterA, kName, keys, [outcome](const Answers& answers) { *outcome = answers; });
  return outcome;
}

void Script::add_at_node(Party node, const Keys& keys) {
  client.add_at_node(node, kName, {filter()}, keys, [](const Answers&) {});
  timeline.run_for(50ms);
}

void Script::require_found(Party router, const Keys& keys) {
  require("the keys are found",
          look_up(router, keys).keys == std::vector(keys.size(), Answer::kMaybe));
}

void Script::order_late(Party node, FilterId id) {
  const cluster::Order order{grid.map().epoch,
                             encode(cluster::Binding{kName, id, plan_filter(kSmallFilter)})};
  grid.service(node).call({grid.id(node)}, order, [](const Status&) {});
  timeline.run_for(50ms);
}

std::vector<NodeId> Script::ids(const Parties& nodes) const {
  std::vector<NodeId> all;
  for (const Party node : nodes) all.push_back(grid.id(node));
  return all;
}

}  // namespace bloomgrid::sim
