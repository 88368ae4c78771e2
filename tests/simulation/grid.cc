#include "tests/simulation/grid.h"

#include "cluster/control/controller.h"
#include "node/service/service.h"
#include "router/core/follower.h"

namespace bloomgrid::sim {
namespace {

// A node's id is its machine's number, plus ten for each folder that the machine has had.
constexpr std::uint64_t kIdStep = 10;

std::string to_text(const cluster::SlotMap& map) {
  const auto list = [](const std::vector<NodeId>& nodes) {
    std::string text;
    for (const NodeId node : nodes) text += fmt::format("{}{}", text.empty() ? "" : ",", raw(node));
    return text;
  };
  std::string text;
  for (const cluster::Slot& slot : map.slots) {
    text += "  [" + list(slot.members) + (slot.joiner ? " +" + list({*slot.joiner}) : "") +
            (slot.members == slot.wanted ? "" : " -> " + list(slot.wanted)) + "]";
  }
  return text;
}

std::string to_text(const cluster::SlotSet& slots, std::size_t count) {
  std::string text;
  for (std::size_t slot = 0; slot < count; ++slot) text += slots[slot] ? 'x' : '.';
  return text;
}

}  // namespace

class Grid::Links final : public cluster::NodeLinks {
 public:
  Links(Grid& grid, Party from) : grid_(grid), from_(from) {}

  void send(const cluster::Registration& node, cluster::NodeRequest request,
            Callback<cluster::NodeReply> done) override {
    const auto to = static_cast<Party>(raw(node.id) % kIdStep);
    const auto kind = static_cast<int>(request.index());
    grid_.network.call<cluster::NodeReply>(
        from_, to, kind,
        [&grid = grid_, to, id = node.id, request = std::move(request)](auto reply) mutable {
          grid.service(to).send({id}, std::move(request), std::move(reply));
        },
        std::move(done));
  }

 private:
  Grid& grid_;
  const Party from_;
};

struct Grid::NodeParts {
  NodeParts(Grid& grid, Party party, Process& process)
      : disk(grid.timeline, process, grid.folders_[party], grid.disks_[party]),
        holdings(kNodeMemoryBytes, disk),
        core(grid.id(party), recovered(), disk, grid.setup.rules, process.now()),
        store(grid.store.connect(party, process)),
        links(grid, party),
        agent(core, process, *store, links, {{core.id, name_of(party)}, [] { return 0; }}),
        service(core, agent, process, links) {
    agent.start();
  }

  node::Holdings& recovered() {
    disk.recover(holdings);
    return holdings;
  }

  Disk disk;
  node::Holdings holdings;
  node::Core core;
  std::unique_ptr<cluster::Store> store;
  Links links;
  node::Agent agent;
  node::Service service;
  std::tuple<Epoch, cluster::SlotSet, cluster::SlotSet> last_seen;
};

struct Grid::RouterParts {
  RouterParts(Grid& grid, Party party, Process& process)
      : store(grid.store.connect(party, process)),
        links(grid, party),
        router(process, *store, links, directory, grid.setup.rules),
        follower(process, *store, links, directory),
        controller(process, *store, links, grid.setup.rules) {
    follower.start();
    controller.start();
  }

  std::unique_ptr<cluster::Store> store;
  Links links;
  router::Directory directory;
  router::Router router;
  router::Follower follower;
  cluster::Controller controller;
};

Grid::Grid(Timeline& time, const Setup& shape) : timeline(time), setup(shape) {
  store.on_write = [this](const cluster::Transaction::Write& write) { observe(write); };
  std::vector<cluster::Registration> founders;
  for (Party node = 0; node < setup.nodes; ++node) {
    folders_[node].id = NodeId{kIdStep + node};
    if (node < setup.nodes - setup.spares) founders.push_back({id(node), name_of(node)});
  }
  cluster::SlotMap first =
      cluster::first_map(founders, {setup.replicas, setup.replace_after}, setup.slots);
  first.cluster = 1;
  if (setup.slots == 1) {
    for (std::uint32_t node = 0; node < setup.replicas; ++node) {
      first.slots[0].members[node] = first.slots[0].wanted[node] = folders_[node].id;
    }
  }
  write_map(first);
  for (Party node = 0; node < setup.nodes; ++node) start(node);
  start(kRouterA);
  start(kRouterB);
}

Grid::~Grid() = default;

void Grid::start(Party party) {
  if (up(party)) return;
  timeline.note("{} starts", name_of(party));
  const bool fast = (setup.fast_clocks & only(party)) != 0;
  Process& process = timeline.spawn(1000 + (fast ? 10 * setup.rules.clock_drift_percent - 1 : 0));
  process.clock_error = clock_errors_[party];
  processes_[party] = &process;
  network.attach(party, process);
  if (party < kMostNodes) {
    nodes_[party] = std::make_unique<NodeParts>(*this, party, process);
    process.after_each_task = [this, party] { observe(party); };
  } else {
    routers_[party] = std::make_unique<RouterParts>(*this, party, process);
  }
}

void Grid::crash(Party party, bool silently) {
  if (!up(party)) return;
  timeline.note("{} {}", name_of(party), silently ? "loses power" : "is killed");
  std::exchange(processes_[party], nullptr)->end();
  network.detach(party, silently);
  if (party < kMostNodes) {
    std::exchange(nodes_[party], nullptr)->disk.crash();
  } else {
    routers_.erase(party);
  }
}

void Grid::pause(Party party) {
  if (!running(party)) return;
  timeline.note("{} is paused", name_of(party));
  processes_[party]->pause();
}

void Grid::resume(Party party) {
  if (!up(party) || running(party)) return;
  timeline.note("{} wakes", name_of(party));
  processes_[party]->resume();
}

void Grid::wipe(Party node) {
  timeline.note("{} is wiped", name_of(node));
  folders_[node] = {NodeId{raw(id(node)) + kIdStep}};
}

void Grid::restore(Party node, const Folder& copy) {
  timeline.note("{} is restored from a copy", name_of(node));
  folders_[node] = copy;
}

void Grid::set_disk(Party node, DiskState state) {
  static constexpr std::array kNames = {"sound", "slow", "hung", "full"};
  if (std::exchange(disks_[node], state) == state) return;
  timeline.note("{}'s disk is {}", name_of(node), kNames[static_cast<int>(state)]);
}

void Grid::set_clock_error(Party party, Duration ahead) {
  timeline.note("{}'s clock is {} ms ahead", name_of(party), ahead / 1ms);
  clock_errors_[party] = ahead;
  if (up(party)) processes_[party]->clock_error = ahead;
}

void Grid::set_wanted(std::size_t slot, std::vector<NodeId> wanted) {
  cluster::SlotMap next = map();
  next.epoch = Epoch{raw(next.epoch) + 1};
  next.slots[slot].wanted = std::move(wanted);
  write_map(next);
}

node::Core& Grid::core(Party node) { return nodes_[node]->core; }

cluster::NodeLinks& Grid::service(Party node) { return nodes_[node]->service; }

router::Router& Grid::router(Party party) { return routers_.at(party)->router; }

cluster::SlotSet Grid::answerable(Party node) {
  return core(node).replica()->answerable(processes_[node]->now());
}

void Grid::probe(const std::string& name, const Keys& keys) {
  for (Party node = 0; node < setup.nodes; ++node) {
    if (up(node)) oracle.probe(node, core(node), *processes_[node], name, keys);
  }
}

void Grid::write_map(const cluster::SlotMap& map) {
  store.apply({.writes = {{cluster::kMapKey, cluster::encode(map)}}});
}

void Grid::observe(const cluster::Transaction::Write& write) {
  if (write.key == cluster::kMapKey && write.value) {
    map_ = cluster::decode_map(*write.value);
    if (timeline.tracing()) timeline.note("map {}:{}", raw(map_->epoch), to_text(*map_));
    on_change();
  } else if (write.key.starts_with(cluster::kFiltersPrefix)) {
    const cluster::Binding binding =
        write.value ? cluster::decode_binding(*write.value)
                    : cluster::Binding{write.key.substr(cluster::kFiltersPrefix.size())};
    timeline.note("catalog: {} is filter {:x}{}", binding.name, raw(binding.id),
                  binding.pending ? ", pending" : "");
    oracle.rebind(binding);
    on_change();
  }
}

// Whenever a node may answer for more than before, it must have every acknowledged key.
void Grid::observe(Party node) {
  const auto now = [&] {
    const auto replica = core(node).replica();
    return std::tuple(replica->epoch(), replica->proven(),
                      replica->answerable(processes_[node]->now()));
  }();
  if (now == nodes_[node]->last_seen) return;
  nodes_[node]->last_seen = now;
  const auto& [epoch, proven, answerable] = now;
  timeline.note("  {} has map {}, proven {}, answers {}", name_of(node), raw(epoch),
                to_text(proven, setup.slots), to_text(answerable, setup.slots));
  if (answerable.any()) oracle.probe_all(node, core(node), *processes_[node]);
}

}  // namespace bloomgrid::sim
