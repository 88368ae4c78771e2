#include "cluster/control/members.h"

#include "cluster/control/records.h"
#include "cluster/model/health.h"
#include "common/base/gather.h"

namespace bloomgrid::cluster {
namespace {

constexpr auto kPollPatience = std::chrono::milliseconds(1500);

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
      if (entry->revision != last_read_.revision) {
        last_read_ = {decode_map(entry->value), entry->revision};
      }
      return last_read_;
    }));
  });
}

void Members::write_map(const SlotMap& map, Revision replaced,
                        Callback<std::optional<Revision>> done) {
  store_.commit({kMapKey, replaced, {{kMapKey, encode(map)}}}, std::move(done));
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
    store_.commit({key, old ? old->revision : 0, {{key, record}}},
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

void Members::init(const ClusterSpec& spec, Callback<Ok> done) {
  const auto write_first_map = [=, this](std::vector<Registration> nodes, const Reports& reports) {
    std::erase_if(nodes, [&](const Registration& node) { return !reports.contains(node.id); });
    Result<SlotMap> map = attempt([&] { return first_map(nodes, spec); });
    if (!map.ok()) return done(map.error());
    give_identity(*map, scheduler_);
    write_map(*map, 0, or_fail<std::optional<Revision>>(done, [done](auto revision) {
      done(revision ? Status(Ok{}) : already_initialised());
    }));
  };
  read_map(or_fail<StoredMap>(done, [=, this](const StoredMap& stored) {
    if (stored.map) return done(already_initialised());
    read_nodes(or_fail<std::vector<Registration>>(done, [=, this](const auto& nodes) {
      poll(nodes, [=](const Reports& reports) { write_first_map(nodes, reports); });
    }));
  }));
}

void Members::status(MapPtr last_known, Callback<ClusterStatus> done) {
  struct Known {
    MapPtr map;
    std::vector<Registration> registered;
  };
  const auto known = std::make_shared<Known>(Known{.map = std::move(last_known)});
  Gather reads;
  read_map(reads.branch<StoredMap>([known](const StoredMap& stored) { known->map = stored.map; }));
  read_nodes(reads.branch<std::vector<Registration>>(
      [known](std::vector<Registration> nodes) { known->registered = std::move(nodes); }));
  reads.finish([=, this](const Status& read) {
    if (!read.ok() && !known->map) return done(read.error());
    if (!read.ok()) known->registered.assign(known->map->nodes.begin(), known->map->nodes.end());
    poll(known->registered, [=](const Reports& reports) {
      ClusterStatus status = judge_health(known->map.get(), known->registered, reports);
      if (!read.ok()) {
        status.health = std::max(status.health, Health::kDegraded);
        status.reason +=
            std::string("; no failover or catalog change can be made: ") + read.error().what();
      }
      done(std::move(status));
    });
  });
}

void Members::poll(const std::vector<Registration>& nodes,
                   std::function<void(const Reports&)> done) {
  const auto reports = std::make_shared<Reports>();
  Gather polls;
  for (const Registration& node : nodes) {
    const auto keep = [reports, id = node.id](Report report) {
      (*reports)[id] = std::move(report);
    };
    links_.call(node, Poll{}, scheduler_.within(kPollPatience, polls.branch<Report>(keep)));
  }
  polls.finish([reports, done = std::move(done)](const Status&) { done(*reports); });
}

}  // namespace bloomgrid::cluster
