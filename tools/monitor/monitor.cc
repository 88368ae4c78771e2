#include "tools/monitor/monitor.h"

#include <unistd.h>

#include <ctime>
#include <fstream>
#include <mutex>

#include "common/base/gather.h"
#include "node/service/core.h"
#include "node/storage/storage.h"
#include "router/core/router.h"
#include "tools/monitor/cluster_metrics.h"
#include "tools/monitor/filter_metrics.h"
#include "tools/monitor/probe.h"
#include "tools/monitor/traffic.h"

namespace bloomgrid::tools {
namespace {

using std::chrono::seconds;

// Prometheus gives a scrape 10 seconds by default.
constexpr Probe::Pace kStatusPace{.patience = seconds(5)};
// Listing grows with the number of filters, so it gets at most a twentieth of the time.
constexpr Probe::Pace kListingPace{.patience = seconds(1), .rest_factor = 19};
constexpr auto kListingDeadline = seconds(10);

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

// What a router sees of the whole cluster. Used on its loop.
class ClusterWatch {
 public:
  explicit ClusterWatch(router::Router& router)
      : router_(router),
        status_(router.scheduler, kStatusPace, [this](const auto& done) { ask_status(done); }),
        filters_(router.scheduler, kListingPace, [this](const auto& done) { ask_filters(done); }) {}

  [[nodiscard]] Scheduler& loop() const { return router_.scheduler; }

  void report(Callback<Exposition> done) {
    const Instant asked = loop().now();
    Gather probes;
    status_.refresh(probes.branch<Ok>());
    filters_.refresh(probes.branch<Ok>());
    probes.finish([=, this](const Status&) {
      // Old figures of filters are still of use; an old verdict is not.
      const auto& status = status_.latest();
      Exposition out =
          status && status->taken >= asked ? status->metrics : cluster_metrics(nullptr, nullptr);
      if (const auto& filters = filters_.latest()) {
        out.include(filters->metrics);
        out.add("bloomgrid_filters_age_seconds", "Since the filters' figures were read.",
                in_seconds(loop().now() - filters->taken));
      }
      done(std::move(out));
    });
  }

 private:
  void ask_status(const Callback<Exposition>& done) {
    router_.members.status(router_.directory.map(),
                           or_fail<ClusterStatus>(done, [=, this](const ClusterStatus& status) {
                             done(cluster_metrics(&status, router_.directory.map().get()));
                           }));
  }

  void ask_filters(const Callback<Exposition>& done) {
    router_.inspector.list(loop().now() + kListingDeadline,
                           or_fail<std::vector<FilterInfo>>(done, [=, this](const auto& filters) {
                             done(filter_metrics(filters, router_.directory));
                           }));
  }

  router::Router& router_;
  Probe status_;
  Probe filters_;
};

void report_node(Exposition& out, node::Core& core, const node::Storage& storage) {
  const std::string id = cluster::to_text(core.id);
  const Exposition::Labels labels = {{"node", id}};
  const Arena& arena = core.holdings.arena();
  out.add("bloomgrid_node_memory_bytes", "Memory that filters take.", arena.used_bytes(), labels);
  out.add("bloomgrid_node_memory_limit_bytes", "Memory that filters may take.", arena.limit_bytes(),
          labels);
  out.add("bloomgrid_node_disk_bytes", "Size of the log and the pages.", storage.disk_bytes(),
          labels);
  out.add("bloomgrid_node_sync_seconds", "Time to write and sync one commit to the log.",
          storage.sync_times(), labels);
  const node::RolesPtr roles = core.replica()->roles();
  const auto add_slots = [&](const char* role, const cluster::SlotSet& slots) {
    out.add("bloomgrid_node_slots", "Slots in which it has each role.", slots.count(),
            {{"node", id}, {"role", role}});
  };
  if (!roles) return;
  add_slots("primary", roles->leads);
  add_slots("backup", roles->member & ~roles->leads);
  add_slots("joining", roles->holds & ~roles->member);
}

void report_process(Exposition& out, const net::Budget& budget) {
  out.add("bloomgrid_build_info", "Always 1.", 1, {{"version", BLOOMGRID_VERSION}});
  out.add("bloomgrid_connections", "Accepted connections that are open.", budget.connections());
  out.add("bloomgrid_connection_buffer_bytes", "Held for requests and replies on their way.",
          budget.held_bytes());
  out.add("process_cpu_seconds_total", "User and system CPU time.",
          static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages) {
    out.add("process_resident_memory_bytes", "Resident memory.", resident_pages * getpagesize());
  }
}

}  // namespace

struct Monitor::State {
  // With all that this process knows by itself added.
  std::string text(Exposition out) {
    report_process(out, *budget);
    const std::lock_guard lock(mutex);
    for (const auto& loop : traffic) loop->report(out);
    for (const auto& [core, storage] : nodes) report_node(out, *core, *storage);
    return out.text();
  }

  std::shared_ptr<net::Budget> budget;
  std::mutex mutex;  // guards what follows, which only grows
  std::vector<std::shared_ptr<Traffic>> traffic;
  std::vector<std::pair<node::Core*, node::Storage*>> nodes;
  std::unique_ptr<ClusterWatch> cluster;
};

Monitor::Monitor(std::shared_ptr<net::Budget> budget) : state_(std::make_unique<State>()) {
  state_->budget = std::move(budget);
}

Monitor::~Monitor() = default;

void Monitor::watch(router::Router& router) {
  const auto traffic = std::make_shared<RouterTraffic>();
  router.scheduler.post([&router, traffic] { router.keys.report_to(traffic); });
  const std::lock_guard lock(state_->mutex);
  state_->traffic.push_back(traffic);
  if (!state_->cluster) state_->cluster = std::make_unique<ClusterWatch>(router);
}

void Monitor::watch(node::Core& core, node::Storage& storage) {
  const std::lock_guard lock(state_->mutex);
  state_->nodes.emplace_back(&core, &storage);
}

std::unique_ptr<cluster::NodeLinks> Monitor::metered(Scheduler& loop,
                                                     std::unique_ptr<cluster::NodeLinks> service) {
  const auto traffic = std::make_shared<NodeTraffic>();
  const std::lock_guard lock(state_->mutex);
  state_->traffic.push_back(traffic);
  return traffic->meter(loop, std::move(service));
}

void Monitor::scrape(Scheduler& caller, Callback<std::string> done) {
  const Callback<Exposition> finish = caller.deliver_here<Exposition>(
      [this, done = std::move(done)](Result<Exposition> of_cluster) {
        done(state_->text(std::move(*of_cluster)));
      });
  const std::lock_guard lock(state_->mutex);
  ClusterWatch* watch = state_->cluster.get();
  if (watch == nullptr) return finish(Exposition());
  watch->loop().post([watch, finish] { watch->report(finish); });
}

}  // namespace bloomgrid::tools
