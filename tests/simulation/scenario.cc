#include "tests/simulation/scenario.h"

#include "cluster/control/records.h"
#include "tests/simulation/agreement.h"

namespace bloomgrid::sim {
namespace {

// Lost calls take 30 s to fail, and one may follow another.
constexpr auto kPatience = 90s;

Status unfinished() { return Error(ErrorCode::kUnavailable, "the call did not end"); }

}  // namespace

Scenario::Scenario(Timeline& time, const Setup& setup) : timeline(time), grid(time, setup) {
  heal();
  require("the first filter is made", create(kRouterA, kName).ok());
}

template <typename T, typename Start>
T Scenario::wait_for(T otherwise, Start start) {
  const auto result = std::make_shared<std::optional<T>>();
  if (timeline.violation().empty()) start([result](const T& value) { *result = value; });
  await("a call ends", [&] { return result->has_value(); });
  return result->value_or(otherwise);
}

Answers Scenario::add(Party router, const Keys& keys) {
  return wait_for(Answers{}, [&](auto done) { client.add(router, kName, keys, done); });
}

Answers Scenario::look_up(Party router, const Keys& keys) {
  return wait_for(Answers{}, [&](auto done) { client.look_up(router, kName, keys, done); });
}

Status Scenario::create(Party router, const std::string& name, std::uint64_t request,
                        const FilterSpec& spec) {
  return wait_for(unfinished(),
                  [&](auto done) { client.create(router, name, request, spec, done); });
}

Status Scenario::clear(Party router, const std::string& name) {
  return wait_for(unfinished(), [&](auto done) { client.clear(router, name, done); });
}

Status Scenario::drop(Party router, const std::string& name) {
  return wait_for(unfinished(), [&](auto done) { client.drop(router, name, done); });
}

Status Scenario::rename(Party router, const std::string& from, const std::string& to) {
  return wait_for(unfinished(), [&](auto done) { client.rename(router, from, to, done); });
}

Keys Scenario::store_keys(Party router, int count) {
  Keys keys = client.fresh_keys(count);
  require("an add succeeds", !add(router, keys).error);
  return keys;
}

void Scenario::await(std::string_view what, const std::function<bool()>& reached) {
  require(what, timeline.run_until(reached, kPatience));
}

void Scenario::require(std::string_view what, bool holds) {
  if (!holds) timeline.report_violation(fmt::format("expected that {}", what));
}

void Scenario::end_faults(Mask stay_down) {
  grid.network.lift_all();
  grid.network.weather = {};
  grid.store.revokes_leases = false;
  for (Party party = 0; party < kStore; ++party) {
    if (party < kMostNodes) grid.set_disk(party, DiskState::kSound);
    const bool exists = party < grid.setup.nodes || party >= kMostNodes;
    if (exists && (stay_down & only(party)) == 0) grid.start(party);
    grid.resume(party);
  }
}

void Scenario::heal(Mask stay_down) {
  end_faults(stay_down);
  // Longer than the controller's round, so that a step still to come is not missed.
  constexpr int kCalmLooks = 3;
  const Duration end = timeline.now() + kPatience;
  for (int calm = 0; calm < kCalmLooks && timeline.violation().empty();) {
    timeline.run_for(150ms);
    const std::string trouble = unrest();
    calm = trouble.empty() ? calm + 1 : 0;
    if (calm == 0 && timeline.now() > end) timeline.report_violation("no healing: " + trouble);
  }
}

void Scenario::await_agreement() {
  const Duration end = timeline.now() + kPatience;
  while (timeline.violation().empty() && !replicas_agree(grid)) {
    require("the replicas come to agree", timeline.now() < end);
    timeline.run_for(500ms);
  }
}

void Scenario::heal_and_empty() {
  heal();
  await_agreement();
  client.timeout = kPatience - 5s;
  const auto status = wait_for(Result<ClusterStatus>(unfinished().error()), [&](auto done) {
    grid.router(kRouterA).members.status(nullptr, done);
  });
  require("the cluster says it is healthy", status.ok() && status->health == Health::kHealthy);
  for (const cluster::Binding& binding : bindings()) {
    for (const Party router : {kRouterA, kRouterB}) {
      if (binding.plan.spec.window_millis != 0)
        continue;  // the oracle would hold it to its keys for ever
      const Answers added = wait_for(Answers{}, [&](auto done) {
        client.add(router, binding.name, client.fresh_keys(4), done);
      });
      const Answers found = wait_for(Answers{}, [&](auto done) {
        client.look_up(router, binding.name, grid.oracle.acknowledged(binding.name), done);
      });
      require("calls succeed after healing", !added.error && !found.error);
    }
    require("a drop succeeds after healing", drop(kRouterB, binding.name).ok());
  }
  heal();
}

std::string Scenario::unrest() {
  for (const cluster::Slot& slot : grid.map().slots) {
    if (slot.joiner || !std::ranges::is_permutation(slot.members, slot.wanted) ||
        slot.primary() != slot.wanted.front()) {
      return "a slot is not where it is wanted";
    }
  }
  if (!grid.store.contents().list(cluster::kPendingPrefix).empty()) return "a binding is pending";
  const std::vector<cluster::Binding> bound = bindings();
  for (const auto& it : bound) grid.probe(it.name, grid.oracle.acknowledged(it.name));
  std::size_t copies = 0;
  for (Party node = 0; node < grid.setup.nodes; ++node) {
    if (!grid.up(node)) continue;
    if (const std::string trouble = unrest(node, bound); !trouble.empty()) {
      return name_of(node) + " " + trouble;
    }
    copies += grid.core(node).replica()->roles()->member.count();
  }
  return copies == grid.setup.slots * grid.setup.replicas ? "" : "a member is gone";
}

std::string Scenario::unrest(Party node, const std::vector<cluster::Binding>& bindings) {
  node::Core& core = grid.core(node);
  const node::RolesPtr roles = core.replica()->roles();
  if (!roles || *roles->map != grid.map()) return "lacks the map";
  if (grid.map().find(core.id) == nullptr) return "is not in the map";
  if (grid.answerable(node) != roles->member) return "does not answer";
  std::size_t filters = 0;
  for (const cluster::Binding& binding : bindings) {
    const auto held = core.holdings.find(binding.id);
    filters += held ? 1 + core.holdings.generations(binding.id).size() : 0;
    for (std::uint32_t index = 0; index < binding.plan.spec.partitions; ++index) {
      const bool open = held && held->bits.layers(index) > 0;
      if (open == roles->member[grid.map().slot_of(binding.id, index)]) continue;
      return (open ? "keeps a partition of " : "lacks a partition of ") + binding.name;
    }
  }
  if (core.holdings.all().size() > filters) return "keeps a retired filter";
  return filters == 0 && core.holdings.arena().used_bytes() > 0 ? "has leaked memory" : "";
}

std::vector<cluster::Binding> Scenario::bindings() const {
  std::vector<cluster::Binding> all;
  for (const cluster::Entry& entry : grid.store.contents().list(cluster::kFiltersPrefix)) {
    all.push_back(cluster::decode_binding(entry.value));
  }
  return all;
}

}  // namespace bloomgrid::sim
