#include "cluster/control/controller.h"

#include "cluster/control/records.h"
#include "common/base/gather.h"
#include "common/base/log.h"

namespace bloomgrid::cluster {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr auto kElectionTtl = seconds(2);  // the least that etcd grants
constexpr auto kCampaignInterval = milliseconds(500);
// A round waits this long for reports. Slower ones serve the rounds after it, while they last.
constexpr auto kRoundPatience = milliseconds(100);
constexpr auto kReportLife = milliseconds(1500);
constexpr auto kHandoverPatience = milliseconds(500);
constexpr auto kPendingPatience = seconds(10);

void log_change(const SlotMap& before, const SlotMap& after) {
  for (const NodeEntry& node : after.nodes) {
    const auto roles = [&](const SlotMap& map) {
      return fmt::format(
          "{} slots in sync, {} as primary, {} joining", map.slots_with_member(node.id).count(),
          map.slots_where([&](const Slot& slot) { return slot.primary() == node.id; }).count(),
          map.slots_where([&](const Slot& slot) { return slot.joiner == node.id; }).count());
    };
    if (roles(before) == roles(after)) continue;
    log::info("map {}: {} has {}", raw(after.epoch), node.address, roles(after));
  }
}

// Follows a change to the catalog, so that any backup from before it shows by its older map.
std::optional<Step> raise_epoch(const SlotMap& map, const Reports& reports) {
  const auto has_map = [&](const auto& it) { return it.second.epoch == map.epoch; };
  if (store_is_behind(map, reports) || std::ranges::none_of(reports, has_map)) return std::nullopt;
  Step step{.map = map};
  step.map.epoch = Epoch{raw(map.epoch) + 1};
  return step;
}

}  // namespace

Controller::Controller(Scheduler& scheduler, Store& store, NodeLinks& links, const Rules& rules)
    : scheduler_(scheduler),
      store_(store),
      links_(links),
      rules_(rules),
      members_(scheduler, store, links),
      catalog_(scheduler, store, links),
      reconciler_(scheduler, links) {}

void Controller::start() {
  campaign();
  schedule_round(milliseconds(1));
}

void Controller::campaign() {
  store_.claim(kControllerKey, kElectionTtl, [this](Result<bool> won) {
    const bool was_elected = std::exchange(elected_, won.ok() && *won);
    if (elected_ != was_elected) log::info("{} the controller", elected_ ? "now" : "no longer");
    if (elected_) finish_pending_bindings();
    scheduler_.after(kCampaignInterval, [this] { campaign(); });
  });
}

void Controller::schedule_round(Duration delay) {
  scheduler_.after(delay, [this] { elected_ ? begin_round() : schedule_round(rules_.heartbeat); });
}

void Controller::begin_round() {
  Gather reads;
  members_.read_map(reads.branch<Members::StoredMap>(
      [this](Members::StoredMap read) { stored_ = std::move(read); }));
  members_.read_nodes(reads.branch<std::vector<Registration>>(
      [this](std::vector<Registration> read) { registered_ = std::move(read); }));
  store_.get(kCatalogKey, reads.branch<std::optional<Entry>>([this](const auto& mark) {
    catalog_revision_ = mark ? mark->revision : 0;
  }));
  reads.finish([this](const Status& read) {
    (read.ok() && stored_.map) ? poll_nodes() : schedule_round(rules_.heartbeat);
  });
}

void Controller::poll_nodes() {
  Gather polls;
  for (const Registration& node : registered_) {
    const bool foreign = node.cluster != 0 && node.cluster != stored_.map->cluster;
    if (foreign || !being_polled_.insert(node.id).second) continue;
    const auto heard = heard_.find(node.id);
    const bool behind = heard != heard_.end() && heard->second.report.epoch < stored_.map->epoch;
    const Callback<Report> keep = [this, id = node.id, asked = scheduler_.now(),
                                   arrive = polls.branch<Ok>()](Result<Report> report) {
      being_polled_.erase(id);
      heard_.erase(id);
      if (report.ok()) heard_[id] = {std::move(*report), asked};
      arrive(Ok{});
    };
    links_.call(node, Poll{behind ? stored_.map : nullptr}, scheduler_.within(kReportLife, keep));
  }
  polls.finish(scheduler_.within<Ok>(kRoundPatience, [this](const Status&) { decide(); }));
}

void Controller::decide() {
  Reports reports;
  for (const auto& [node, heard] : heard_) {
    if (scheduler_.now() - heard.when < kReportLife) reports[node] = heard.report;
  }
  reconciler_.watch(*stored_.map, reports);
  std::optional<Step> step = next_step(*stored_.map, registered_, reports, rules_);
  if (!step && catalog_revision_ > stored_.revision) step = raise_epoch(*stored_.map, reports);
  if (!step) {
    const bool joining =
        stored_.map->slots_where([](const Slot& slot) { return slot.joiner.has_value(); }).any();
    return schedule_round(joining ? rules_.heartbeat / 4 : rules_.heartbeat);
  }

  Gather handovers;
  for (const auto& [node, slots] : step->handovers) {
    links_.call(*stored_.map->find(node), Quiesce{slots}, handovers.branch<Ok>());
  }
  const auto next = std::make_shared<const SlotMap>(std::move(step->map));
  handovers.finish(
      scheduler_.within<Ok>(kHandoverPatience, [this, next](const Status&) { commit(next); }));
}

void Controller::commit(const MapPtr& next) {
  members_.write_map(*next, stored_.revision,
                     [this, next](Result<std::optional<Revision>> written) {
                       if (!written.ok() || !*written) return schedule_round(rules_.heartbeat);
                       log_change(*stored_.map, *next);
                       for (const NodeEntry& node : stored_.map->nodes) {
                         if (next->find(node.id) == nullptr)
                           members_.unregister_node(node.id, [](const Status&) {});
                       }
                       stored_ = {next, **written};
                       poll_nodes();
                     });
}

// One that has not moved since the last look has probably lost its router.
void Controller::finish_pending_bindings() {
  store_.list(kPendingPrefix, [this](Result<std::vector<Entry>> pending) {
    if (!pending.ok()) return;
    auto last_time = std::exchange(pending_last_time_, {});
    for (const Entry& entry : *pending) {
      const std::string name = entry.key.substr(kPendingPrefix.size());
      pending_last_time_[name] = entry.revision;
      if (last_time[name] != entry.revision || !being_finished_.insert(name).second) continue;
      catalog_.resolve(name, scheduler_.now() + kPendingPatience,
                       [this, name](const Result<BindingPtr>&) { being_finished_.erase(name); });
    }
  });
}

}  // namespace bloomgrid::cluster
