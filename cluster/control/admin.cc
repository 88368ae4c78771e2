#include "cluster/control/admin.h"

#include "cluster/control/catalog.h"
#include "cluster/control/comparison.h"
#include "cluster/model/rebalance.h"
#include "common/base/gather.h"

namespace bloomgrid::cluster {
namespace {

constexpr auto kVerifyRetry = std::chrono::milliseconds(200);

}  // namespace

Error Admin::changed_meanwhile() {
  return {ErrorCode::kUnavailable, "the cluster changed meanwhile: run the command again"};
}

void Admin::change_map(Edit edit, Instant deadline, Callback<Ok> done) {
  members_.look(or_fail<Members::View>(done, [=, this](const Members::View& view) {
    if (!view.map) return done(not_initialised());
    if (store_is_behind(*view.map, view.reports)) {
      return done(
          Error(ErrorCode::kInvalid, "etcd has gone back in time: recover the cluster first"));
    }
    SlotMap map = *view.map;
    enter_nodes(map, view.registered, view.reports);
    const Result<bool> wanted = attempt([&] { return edit(map, view.reports); });
    if (!wanted.ok()) return done(wanted.error());
    if (!*wanted || map == *view.map) return done(Ok{});
    map.epoch = Epoch{raw(map.epoch) + 1};
    members_.write_map(map, view.revision,
                       or_fail<std::optional<Revision>>(done, [=, this](auto written) {
                         if (written) return done(Ok{});
                         scheduler_.now() < deadline ? change_map(edit, deadline, done)
                                                     : done(changed_meanwhile());
                       }));
  }));
}

void Admin::rebalance(const RebalanceSpec& spec, Instant deadline, Callback<RebalancePlan> done) {
  const auto plan = std::make_shared<RebalancePlan>();
  const auto edit = [=](SlotMap& map, const Reports& reports) {
    *plan = plan_rebalance(map, reports, spec);
    return !spec.dry_run;
  };
  change_map(edit, deadline, or_fail<Ok>(done, [=](Ok) { done(*plan); }));
}

void Admin::cancel_rebalance(Instant deadline, Callback<Ok> done) {
  const auto edit = [](SlotMap& map, const Reports&) {
    cluster::cancel_rebalance(map);
    return true;
  };
  change_map(edit, deadline, std::move(done));
}

// The map keeps the node's id, or the controller would take it back as a spare.
void Admin::remove_node(const std::string& name, Instant deadline, Callback<Ok> done) {
  const auto node = std::make_shared<NodeId>();
  const auto edit = [=](SlotMap& map, const Reports& reports) {
    *node = find_node(map, name).id;
    cluster::remove_node(map, reports, *node);
    return true;
  };
  change_map(edit, deadline,
             or_fail<Ok>(done, [=, this](Ok) { members_.unregister_node(*node, done); }));
}

void Admin::verify(const SlotSet& slots, bool repair, Instant deadline,
                   Callback<std::vector<ReplicaCheck>> done) {
  members_.read_map(or_fail<Members::StoredMap>(done, [=, this](const Members::StoredMap& stored) {
    if (!stored.map) return done(not_initialised());
    const auto compared = [=, this](const Result<std::vector<ReplicaCheck>>& checks) {
      const bool again = !checks.ok() && is_passing(checks.error().code()) &&
                         scheduler_.now() + kVerifyRetry < deadline;
      if (!again) return done(checks);
      scheduler_.after(kVerifyRetry, [=, this] { verify(slots, repair, deadline, done); });
    };
    compare_replicas(scheduler_, links_, *stored.map, {slots, repair}, deadline - scheduler_.now(),
                     compared);
  }));
}

}  // namespace bloomgrid::cluster
