#include "cluster/control/members.h"

#include <set>

#include "cluster/control/catalog.h"
#include "cluster/control/records.h"
#include "cluster/model/health.h"
#include "common/base/gather.h"

namespace bloomgrid::cluster {
namespace {

constexpr auto kPollPatience = std::chrono::milliseconds(1500);
// For a node that its peers do not hear either.
constexpr auto kShortPatience = std::chrono::milliseconds(200);

// Some node has not heard it for a while, and none hears it.
bool is_silent(NodeId node, const Reports& reports) {
  bool missed = false;
  for (const auto& [other, report] : reports) {
    const auto contact = report.peers.find(node);
    if (contact == report.peers.end()) continue;
    if (contact->second.heard) return false;
    missed |= contact->second.silence >= kPollPatience;
  }
  return missed;
}

Error already_initialised() { return {ErrorCode::kExists, "the cluster is initialised already"}; }

}  // namespace

void give_identity(SlotMap& map, Scheduler& chance) {
  map.cluster = chance.random() | 1;
  map.seed = chance.random();
}

void Members::read_map(Callback<StoredMap> done) {
  store_.get(kMapKey, [this, done = std::move(done)](Result<std::optional<Entry>> read) {
    done(attempt([&] {
      const std::optional<Entry>& entry = *read;
      if (!entry) return StoredMap{};
      if (entry->value != last_encoded_) {
        last_decoded_ = decode_map(entry->value);
        last_encoded_ = entry->value;
      }
      return StoredMap{last_decoded_, entry->revision};
    }));
  });
}

void Members::write_map(const SlotMap& map, Revision replaced,
                        Callback<std::optional<Revision>> done) {
  store_.commit({{{kMapKey, replaced}}, {{kMapKey, encode(map)}}}, std::move(done));
}

void Members::register_node(const Registration& node, Callback<Ok> done) {
  write_node(node.id, encode(node), std::move(done));
}

void Members::unregister_node(NodeId node, Callback<Ok> done) {
  write_node(node, std::nullopt, std::move(done));
}

void Members::write_node(NodeId node, std::optional<std::string> record, Callback<Ok> done) {
  const std::string key = kNodesPrefix + to_text(node);
  const auto written = [done](std::optional<Revision> revision) {
    done(revision ? Status(Ok{}) : Error(ErrorCode::kStale, "a registration has changed"));
  };
  const auto replace = [=, this](const std::optional<Entry>& old) {
    if ((old ? std::optional(old->value) : std::nullopt) == record) return done(Ok{});
    store_.commit({{{key, old ? old->revision : 0}}, {{key, record}}},
                  or_fail<std::optional<Revision>>(done, written));
  };
  store_.get(key, or_fail<std::optional<Entry>>(done, replace));
}

void Members::read_nodes(Callback<std::vector<Registration>> done) {
  store_.list(kNodesPrefix, [done = std::move(done)](Result<std::vector<Entry>> entries) {
    done(attempt([&] {
      std::vector<Registration> nodes;
      for (const Entry& entry : *entries) nodes.push_back(decode_registration(entry.value));
      return nodes;
    }));
  });
}

void Members::look(Callback<View> done) {
  const auto view = std::make_shared<View>();
  Gather reads;
  read_map(reads.branch<StoredMap>(
      [view](const StoredMap& stored) { static_cast<StoredMap&>(*view) = stored; }));
  read_nodes(reads.branch<std::vector<Registration>>(
      [view](std::vector<Registration> nodes) { view->registered = std::move(nodes); }));
  reads.finish(or_fail<Ok>(done, [=, this](Ok) {
    poll(view->registered, [=, this](const Reports& reports) {
      view->reports = reports;
      const auto ahead = [=](const auto& it) {
        return view->map && it.second.epoch > view->map->epoch;
      };
      if (std::ranges::none_of(reports, ahead)) return done(std::move(*view));
      // The map has changed meanwhile, unless the store has gone back in time.
      read_map(or_fail<StoredMap>(done, [=](const StoredMap& stored) {
        static_cast<StoredMap&>(*view) = stored;
        done(std::move(*view));
      }));
    });
  }));
}

void Members::init(const ClusterSpec& spec, Callback<Ok> done) {
  look(or_fail<View>(done, [=, this](View view) {
    if (view.map) return done(already_initialised());
    std::erase_if(view.registered,
                  [&](const auto& node) { return !view.reports.contains(node.id); });
    Result<SlotMap> map = attempt([&] { return first_map(view.registered, spec); });
    if (!map.ok()) return done(map.error());
    give_identity(*map, scheduler_);
    write_map(*map, 0, or_fail<std::optional<Revision>>(done, [done](auto revision) {
      done(revision ? Status(Ok{}) : already_initialised());
    }));
  }));
}

void Members::status(MapPtr last_known, Callback<ClusterStatus> done) {
  look([=, this](const Result<View>& view) {
    if (!view.ok()) return status_without_store(last_known, view.error(), done);
    const ClusterStatus status = judge_health(view->map.get(), view->registered, view->reports);
    if (!view->map || !view->map->has_lost_data) return done(status);
    read_bindings(store_, or_fail<std::vector<BindingPtr>>(done, [=](const auto& bindings) {
                    ClusterStatus with_losses = status;
                    for (const BindingPtr& binding : bindings) {
                      if (binding->lost_partitions > 0)
                        with_losses.filters_with_losses.push_back(binding->name);
                    }
                    done(std::move(with_losses));
                  }));
  });
}

void Members::status_without_store(const MapPtr& map, const Error& cause,
                                   Callback<ClusterStatus> done) {
  if (!map) return done(cause);
  const std::vector<Registration> nodes(map->nodes.begin(), map->nodes.end());
  poll(nodes, [=](const Reports& reports) {
    ClusterStatus status = judge_health(map.get(), nodes, reports);
    status.health = std::max(status.health, Health::kDegraded);
    status.reason += std::string("; no failover or catalog change can be made: ") + cause.what();
    done(std::move(status));
  });
}

void Members::poll(const std::vector<Registration>& nodes,
                   std::function<void(const Reports&)> done) {
  const auto reports = std::make_shared<Reports>();
  const auto awaited = std::make_shared<std::set<NodeId>>();
  const Callback<Ok> finish =
      scheduler_.within<Ok>(kPollPatience, [=](const Status&) { done(*reports); });
  const Scheduler::TimerId impatience = scheduler_.after(kShortPatience, [=] {
    if (std::ranges::all_of(*awaited, [&](NodeId it) { return is_silent(it, *reports); }))
      finish(Ok{});
  });
  Gather polls;
  for (const Registration& node : nodes) {
    awaited->insert(node.id);
    const auto keep = [=, id = node.id, arrive = polls.branch<Ok>()](Result<Report> report) {
      awaited->erase(id);
      if (report.ok()) (*reports)[id] = std::move(*report);
      arrive(Ok{});
    };
    links_.call(node, Poll{.weigh_slots = true}, keep);
  }
  polls.finish([=, this](const Status&) {
    scheduler_.cancel(impatience);
    finish(Ok{});
  });
}

}  // namespace bloomgrid::cluster
