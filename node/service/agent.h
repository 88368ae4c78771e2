#pragma once

#include <atomic>

#include "cluster/control/members.h"
#include "cluster/control/records.h"
#include "node/service/catch_up.h"

namespace bloomgrid::node {

// A node's part in the cluster: it registers, follows the slot map, keeps up heartbeats, catches
// up, and reports. Used on one loop, the node's home loop, so that nothing it does can interleave
// with the opening and freeing of partitions.
class Agent {
 public:
  struct Options {
    cluster::Registration self;  // less its cluster
    std::function<std::uint64_t()> disk_bytes;
  };

  Agent(Core& core, Scheduler& scheduler, cluster::Store& store, cluster::NodeLinks& links,
        Options options);

  void start();
  // It is registered, and the cluster has yet to be initialised. Any thread may ask.
  [[nodiscard]] bool awaits_cluster() const { return awaits_cluster_; }

  // Asks the controller to move its roles elsewhere, as the node is about to stop.
  void leave() { leaving_ = true; }

  [[nodiscard]] Scheduler& home() { return scheduler_; }
  [[nodiscard]] Orders& orders() { return orders_; }
  cluster::Pledge answer(const cluster::Heartbeat& heartbeat);
  void answer(const cluster::Poll& poll, Callback<cluster::Report> done);
  void answer(const cluster::Quiesce& request, Callback<Ok> done);
  void answer(const cluster::Verify& request, Callback<cluster::Verified> done);
  cluster::Inventory answer(const cluster::TakeInventory& request);

 private:
  [[nodiscard]] cluster::Registration registration() const;
  void register_self();
  void read_first_map();
  void read_first_map_later();
  // Makes the map durable, then acts on it. Ignores one that is not newer.
  void adopt(const cluster::MapPtr& map, const std::function<void()>& done);
  void activate(const cluster::MapPtr& map);
  void free_released_slots(const Roles& roles);
  void tick();
  void send_heartbeat(const cluster::Registration& peer);
  void probe_disk(Duration elapsed);
  std::uint64_t disk_used();
  void await_adds(std::uint64_t ticket, Callback<Ok> done);
  [[nodiscard]] cluster::Report report(bool with_slot_bytes);
  void register_if_forgotten();

  Core& core_;
  Scheduler& scheduler_;
  cluster::NodeLinks& links_;
  const Options options_;
  cluster::Members members_;
  Orders orders_;
  cluster::StoredRoles stored_;  // the last that was written; it may not be synced yet
  bool unsaved_ = false;         // see MergeContext
  CatchUp catch_up_;
  const cluster::Progress at_start_;
  std::atomic<bool> awaits_cluster_ = false;
  // An old copy could be fed an old map by a peer, so the first must come from the store.
  bool confirmed_ = false;
  bool ahead_ = false;  // it has started with a newer map than the store has
  std::string map_trouble_;
  bool leaving_ = false;
  Instant last_polled_;
  SlotSet freed_;
  Instant last_tick_;
  std::optional<std::uint64_t> disk_used_;  // since the last tick
  std::optional<Duration> sync_wait_;       // of the probe under way
};

}  // namespace bloomgrid::node
