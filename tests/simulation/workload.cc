#include "tests/simulation/workload.h"

#include "cluster/control/records.h"
#include "tests/simulation/scenario.h"

namespace bloomgrid::sim {
namespace {

constexpr int kClients = 4;

}  // namespace

Workload::Workload(Grid& grid, Client& client, const Mix& mix)
    : grid_(grid), timeline_(grid.timeline), client_(client), mix_(mix) {
  for (int i = 0; i < kClients; ++i) take_turn();
}

// A client goes on without waiting for a call that takes long.
void Workload::take_turn() {
  if (stopped_) return;
  const auto go_on = [this, gone = std::make_shared<bool>()] {
    if (std::exchange(*gone, true)) return;
    timeline_.after(timeline_.between(0ms, 300ms), [this] { take_turn(); });
  };
  timeline_.after(2s, go_on);
  call(go_on);
}

void Workload::call(const Scheduler::Task& done) {
  const std::string name = mix_.catalog_percent > 0 && timeline_.percent(25) ? "g" : kName;
  if (timeline_.percent(mix_.stale_percent)) {
    add_at_every_node(name);
    return done();
  }

  const Party router = timeline_.percent(50) ? kRouterA : kRouterB;
  if (!grid_.running(router)) return done();
  const bool missing = !grid_.store.contents().get(cluster::kFiltersPrefix + name);
  if (timeline_.percent(missing ? 50 : mix_.catalog_percent)) {
    return change_catalog(router, name, done);
  }
  if (const Keys& known = grid_.oracle.acknowledged(name);
      !known.empty() && timeline_.percent(30)) {
    const Keys keys{known.back(), timeline_.any_of(known), timeline_.any_of(known)};
    grid_.probe(name, known);
    return client_.look_up(router, name, keys, counted(lookups, done));
  }
  const Keys keys = keys_to_add();
  client_.add(router, name, keys, counted(adds, done));
  const Party other = kRouterA + kRouterB - router;
  if (grid_.running(other) && timeline_.percent(25)) {
    client_.add(other, name, keys, counted(adds, [] {}));
  }
}

void Workload::add_at_every_node(const std::string& name) {
  const std::vector<Known>& ids = grid_.oracle.ids_of(name);
  if (ids.empty()) return;
  const Known id = timeline_.percent(70) ? ids.back() : timeline_.any_of(ids);
  const Keys keys = keys_to_add();
  for (Party node = 0; node < grid_.setup.nodes; ++node) {
    if (grid_.running(node)) client_.add_at_node(node, name, id, keys, [](const Answers&) {});
  }
}

void Workload::change_catalog(Party router, const std::string& name, const Scheduler::Task& done) {
  ++changes_under_way_;
  const Callback<Ok> ended = [this, done](const Status&) {
    --changes_under_way_;
    done();
  };
  if (grid_.store.contents().get(cluster::kFiltersPrefix + name)) {
    const std::string other = name == kName ? "g" : kName;
    if (timeline_.percent(25)) return client_.copy(router, name, other, ended);
    if (timeline_.percent(45)) return client_.rename(router, name, other, ended);
    return timeline_.percent(70) ? client_.clear(router, name, ended)
                                 : client_.drop(router, name, ended);
  }
  if (timeline_.percent(70)) last_create_ = timeline_.random();
  client_.create(router, name, last_create_,
                 timeline_.percent(15) ? kOversizedFilter : kSmallFilter, ended);
}

// Some were used lately, and may still be on their way.
Keys Workload::keys_to_add() {
  Keys keys = client_.fresh_keys(1 + timeline_.below(4));
  if (!recent_.empty() && timeline_.percent(50)) keys.push_back(timeline_.any_of(recent_));
  recent_.push_back(keys.front());
  if (recent_.size() > 6) recent_.erase(recent_.begin());
  return keys;
}

Client::Done Workload::counted(Tally& tally, const Scheduler::Task& done) {
  return [this, &tally, done, began = timeline_.now()](const Answers& answers) {
    ++tally.calls;
    tally.failures += answers.error ? 1 : 0;
    tally.longest = std::max(tally.longest, timeline_.now() - began);
    done();
  };
}

}  // namespace bloomgrid::sim
