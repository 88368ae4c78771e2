#pragma once

#include <map>
#include <unordered_map>

#include "cluster/model/rules.h"
#include "router/core/job.h"
#include "router/core/meter.h"
#include "router/core/names.h"
#include "router/core/routes.h"

namespace bloomgrid::router {

// Takes keys to the nodes that hold them. All that is submitted in one turn of the loop leaves as
// one call per node and operation; keys that a node cannot answer are sent again until their
// deadline. Used on one loop.
class Dispatcher {
 public:
  Dispatcher(Scheduler& scheduler, cluster::NodeLinks& links, Directory& directory, Names& names,
             const cluster::Rules& rules)
      : scheduler_(scheduler), links_(links), directory_(directory), names_(names), rules_(rules) {}

  // `done` never runs inside the call. Batches for one filter are decided in this order, unless
  // one has to be sent again.
  void submit(Batch batch, Job::Done done);
  void report_to(std::shared_ptr<Meter> meter) { meter_ = std::move(meter); }

 private:
  using JobPtr = std::shared_ptr<Job>;
  // The keys of one job in one call.
  struct Piece {
    JobPtr job;
    std::vector<std::uint32_t> places;  // empty for the whole batch
    std::size_t run = 0;
    std::size_t offset = 0;  // in its run; then, once sent, in the call
  };
  struct Call {
    Operation operation{};
    MapPtr map;
    std::uint16_t node = 0;
    std::vector<cluster::KeyRun> runs;
    std::unordered_map<FilterId, std::size_t> run_of;
    std::vector<Piece> pieces;
    std::size_t keys = 0;
    bool over = false;
    Scheduler::TimerId timer;
  };
  using CallPtr = std::shared_ptr<Call>;

  void bind(const JobPtr& job);
  void enqueue(const JobPtr& job);
  void flush();
  void refuse_misfit(const JobPtr& job);
  void split(const JobPtr& job);
  void append(const JobPtr& job, std::uint16_t node, std::vector<std::uint32_t> places);
  void send(const CallPtr& call);
  void watch_add(const CallPtr& call, Duration delay);
  void conclude(Call& call, const Result<cluster::Verdicts>& reply);
  void learn_map(const cluster::Registration& node, Epoch epoch);
  void review(const JobPtr& job);
  void arm_deadline(const JobPtr& job);
  void finish(Job& job, const std::optional<Error>& error);

  Scheduler& scheduler_;
  cluster::NodeLinks& links_;
  Directory& directory_;
  Names& names_;
  const cluster::Rules rules_;
  std::shared_ptr<Meter> meter_;
  Routes routes_;
  std::vector<JobPtr> queue_;
  std::map<std::pair<Operation, std::uint16_t>, CallPtr> outgoing_;
  unsigned turn_ = 0;
  std::size_t keys_in_flight_ = 0;
  bool learning_map_ = false;
};

}  // namespace bloomgrid::router
