#include "node/service/agent.h"

#include "common/base/log.h"
#include "node/service/pages.h"
#include "node/service/verify.h"
#include "node/service/windows.h"

namespace bloomgrid::node {

using cluster::MapPtr;

namespace {

cluster::StoredRoles load_roles(const Holdings& holdings) {
  const std::string encoded = holdings.roles();
  return encoded.empty() ? cluster::StoredRoles{} : cluster::decode_roles(encoded);
}

}  // namespace

Agent::Agent(Core& core, Scheduler& scheduler, cluster::Store& store, cluster::NodeLinks& links,
             Options options)
    : core_(core),
      scheduler_(scheduler),
      links_(links),
      options_(std::move(options)),
      members_(scheduler, store, links),
      orders_(core, scheduler, store),
      stored_(load_roles(core.holdings)),
      catch_up_({core, scheduler, links, orders_, unsaved_}, stored_),
      at_start_{scheduler.random(), core.journal.synced_position()} {}

void Agent::start() {
  start_window_clock(core_, scheduler_, stored_);
  confirmed_ = !core_.rules.keeps(cluster::Fence::kFirstMapFromStore);
  register_self();
  last_polled_ = last_tick_ = scheduler_.now();
  tick();
}

cluster::Registration Agent::registration() const {
  cluster::Registration self = options_.self;
  self.cluster = stored_.map ? stored_.map->cluster : 0;
  return self;
}

// The controller polls every registered node, so a silence may mean that the store was lost.
void Agent::register_if_forgotten() {
  const Instant now = scheduler_.now();
  if (now - last_polled_ < core_.rules.suspicion) return;
  last_polled_ = now;
  const bool removed = stored_.map && std::ranges::count(stored_.map->removed, core_.id) > 0;
  if (!removed) members_.register_node(registration(), [](const Status&) {});
}

void Agent::register_self() {
  members_.register_node(registration(), [this](const Status& status) {
    if (status.ok()) return read_first_map();
    if (std::exchange(map_trouble_, status.error().what()) != status.error().what()) {
      log::warn("cannot register, and will keep trying: {}", map_trouble_);
    }
    scheduler_.after(core_.rules.heartbeat, [this] { register_self(); });
  });
}

void Agent::read_first_map() {
  if (confirmed_) return map_trouble_.clear();
  members_.read_map([this](Result<cluster::Members::StoredMap> read) {
    const MapPtr map = read.ok() ? read->map : nullptr;
    const MapPtr own = stored_.map;
    awaits_cluster_ = read.ok() && !map && !own;
    if (read.ok()) ahead_ = own && map && map->cluster == own->cluster && map->epoch < own->epoch;
    if (read.ok() && own && (!map || map->cluster != own->cluster || ahead_)) {
      const std::string trouble =
          "etcd has lost this node's cluster, or has gone back in time: run \"bloomgrid cluster "
          "recover\"";
      if (std::exchange(map_trouble_, trouble) != trouble) log::warn("not serving: {}", trouble);
    } else if (map) {
      map_trouble_.clear();
      return orders_.redo_pending(map, [this, map](const Status& redone) {
        confirmed_ = redone.ok();
        confirmed_ ? adopt(map, [] {}) : read_first_map_later();
      });
    }
    read_first_map_later();
  });
}

void Agent::read_first_map_later() {
  scheduler_.after(core_.rules.heartbeat / 5, [this] { read_first_map(); });
}

void Agent::adopt(const MapPtr& map, const std::function<void()>& done) {
  if (!confirmed_ || (stored_.map && map->cluster != stored_.map->cluster)) return done();
  if (!stored_.map || map->epoch > stored_.map->epoch) {
    const cluster::NodeEntry* self = map->find(core_.id);
    const cluster::NodeEntry* before = stored_.map ? stored_.map->find(core_.id) : nullptr;
    // Progress that its last map showed too has been weighed already.
    const bool old_copy = self != nullptr && self->progress.run != at_start_.run &&
                          self->progress.log_position > at_start_.log_position &&
                          (before == nullptr || before->progress != self->progress);
    if (old_copy && core_.rules.keeps(cluster::Fence::kDistrustOldCopy)) {
      stored_.distrusted = ~core_.replica()->proven();
    }
    if (std::ranges::count(map->removed, core_.id) > 0) {
      log::warn("this node has been removed from its cluster; to add it again, empty its folder");
    }
    const bool first_ever = !std::exchange(stored_.map, map);
    core_.holdings.set_roles(encode(stored_));
    if (first_ever) register_self();  // so that no other cluster is made of this node
  }
  if (core_.replica()->epoch() == stored_.map->epoch) return done();
  core_.journal.sync(
      scheduler_.deliver_here<Ok>([this, newest = stored_.map, done](const Status& synced) {
        if (synced.ok() && core_.replica()->epoch() < newest->epoch) activate(newest);
        done();
      }));
}

void Agent::activate(const MapPtr& map) {
  core_.replica()->adopt(map);
  const RolesPtr roles = core_.replica()->roles();
  for (const auto& [id, peer] : roles->peers) send_heartbeat(*peer.node);
  free_released_slots(*roles);
  catch_up_.poke();
}

// The map orders data freed by showing its slot whole on the nodes where it is wanted.
void Agent::free_released_slots(const Roles& roles) {
  const SlotSet released = ~roles.holds & roles.map->slots_where([&](const cluster::Slot& slot) {
    return !slot.wants(core_.id) && slot.complete();
  });
  if ((released & ~std::exchange(freed_, released)).none()) return;
  for (const auto& filter : list_holdings(core_.holdings, *roles.map, released)) {
    free_slots(core_.holdings, *roles.map, filter.id, released);
  }
}

void Agent::tick() {
  // Time for which this process was itself held up is not held against its peers or its disk.
  const Instant now = scheduler_.now();
  const Duration elapsed =
      std::min(now - std::exchange(last_tick_, now), 2 * core_.rules.heartbeat);
  probe_disk(elapsed);
  disk_used_.reset();
  register_if_forgotten();
  age_windows(core_, scheduler_, stored_);
  if (stored_.map) adopt(stored_.map, [] {});  // in case its sync failed
  if (const RolesPtr roles = core_.replica()->roles()) {
    core_.replica()->add_silence(elapsed);
    for (const auto& [id, peer] : roles->peers) send_heartbeat(*peer.node);
    catch_up_.poke();
  }
  scheduler_.after(core_.rules.heartbeat, [this] { tick(); });
}

void Agent::send_heartbeat(const cluster::Registration& peer) {
  const cluster::Heartbeat ask{core_.id, core_.replica()->epoch()};
  const auto answered = [this, id = peer.id,
                         asked = scheduler_.now()](Result<cluster::Pledge> pledge) {
    if (!pledge.ok()) return core_.replica()->miss_heartbeat(id);
    core_.window_clock()->hear(id, pledge->window_time, asked, scheduler_.now());
    core_.replica()->take_pledge(id, *pledge, asked, scheduler_.now());
    pledge->newer_map ? adopt(pledge->newer_map, [] {}) : catch_up_.poke();
  };
  links_.call(peer, ask, answered);
}

void Agent::probe_disk(Duration elapsed) {
  if (sync_wait_) {
    *sync_wait_ += elapsed;
    return;
  }
  sync_wait_ = Duration::zero();
  core_.journal.sync(scheduler_.deliver_here<Ok>([this](const Status&) { sync_wait_.reset(); }));
}

cluster::Pledge Agent::answer(const cluster::Heartbeat& heartbeat) {
  cluster::Pledge pledge = core_.replica()->give_pledge(heartbeat, scheduler_.now());
  pledge.window_time = core_.window_clock()->time(scheduler_.now());
  // A peer that has just reached this map can now give the pledge that lookups are waiting for.
  if (heartbeat.epoch == pledge.epoch && core_.replica()->lacks_pledge(heartbeat.from)) {
    scheduler_.after(std::chrono::milliseconds(1), [this, peer = heartbeat.from] {
      const RolesPtr roles = core_.replica()->roles();
      if (core_.replica()->lacks_pledge(peer)) send_heartbeat(*roles->map->find(peer));
    });
  }
  return pledge;
}

void Agent::answer(const cluster::Poll& poll, Callback<cluster::Report> done) {
  if (!poll.weigh_slots) last_polled_ = scheduler_.now();
  if (!poll.map) return done(report(poll.weigh_slots));
  // A disk that holds up the map must not hold up the report that says so.
  const auto reply = scheduler_.within<Ok>(core_.rules.heartbeat,
                                           [this, done](const Status&) { done(report(false)); });
  adopt(poll.map, [reply] { reply(Ok{}); });
}

void Agent::answer(const cluster::Quiesce& request, Callback<Ok> done) {
  const std::uint64_t ticket = core_.replica()->quiesce(request.slots, scheduler_.now());
  await_adds(ticket, std::move(done));
}

void Agent::answer(const cluster::Verify& request, Callback<cluster::Verified> done) {
  verify({core_, scheduler_, links_, orders_, unsaved_}, request, std::move(done));
}

cluster::Inventory Agent::answer(const cluster::TakeInventory& /*request*/) {
  if (!stored_.map) return {};
  const SlotSet proven = core_.replica()->proven();
  return {stored_.map, proven, list_holdings(core_.holdings, *stored_.map, SlotSet().set())};
}

void Agent::await_adds(std::uint64_t ticket, Callback<Ok> done) {
  if (!core_.replica()->has_adds_before(ticket)) return done(Ok{});
  scheduler_.after(std::chrono::milliseconds(2), [=, this] { await_adds(ticket, done); });
}

// Every change to the catalog asks for a report, and this lists the folder.
std::uint64_t Agent::disk_used() {
  if (!disk_used_) disk_used_ = options_.disk_bytes();
  return *disk_used_;
}

cluster::Report Agent::report(bool with_slot_bytes) {
  cluster::Report report{.progress = {at_start_.run, core_.journal.synced_position()},
                         .distrusted = stored_.distrusted,
                         .copy_trouble = map_trouble_.empty() ? catch_up_.trouble() : map_trouble_,
                         .memory_used = core_.holdings.arena().used_bytes(),
                         .memory_limit = core_.holdings.arena().limit_bytes(),
                         .disk_used = disk_used(),
                         .version = BLOOMGRID_VERSION,
                         .leaving = leaving_,
                         .bytes_copied = catch_up_.bytes_compared(),
                         .wall_time = scheduler_.wall_time(),
                         .stray_adds = core_.stray_adds};
  if (with_slot_bytes && stored_.map) report.slot_bytes = weigh_slots(core_.holdings, *stored_.map);
  if (const Status room = core_.journal.admit(); room.is(ErrorCode::kStorage)) {
    report.disk_trouble = room.error().what();
  } else if (sync_wait_ >= core_.rules.disk_patience) {
    report.disk_trouble = "its disk does not finish a sync";
  }
  const auto replica = core_.replica();
  report.epoch = replica->epoch();
  report.proven = replica->proven();
  report.waiting = replica->waiting(scheduler_.now());
  report.peers = replica->contacts();
  if (ahead_) {
    report.epoch = stored_.map->epoch;  // which keeps the controller from building on the old map
    report.waiting.set();
  }
  return report;
}

}  // namespace bloomgrid::node
