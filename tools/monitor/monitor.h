#pragma once

#include <memory>
#include <string>

#include "common/base/scheduler.h"
#include "common/net/budget.h"

namespace bloomgrid::cluster {
class NodeLinks;
}
namespace bloomgrid::node {
class Core;
class Storage;
}  // namespace bloomgrid::node
namespace bloomgrid::router {
struct Router;
}

namespace bloomgrid::tools {

// A process's metrics. What it watches must live until the loops have stopped. Thread-safe.
class Monitor {
 public:
  explicit Monitor(std::shared_ptr<net::Budget> budget);
  ~Monitor();

  // Once for each loop's router, the home loop's first.
  void watch(router::Router& router);
  // Once for each node.
  void watch(node::Core& core, node::Storage& storage);
  // `service`, with the calls through it counted. Used on `loop`.
  std::unique_ptr<cluster::NodeLinks> metered(Scheduler& loop,
                                              std::unique_ptr<cluster::NodeLinks> service);

  // In Prometheus's text format. `done` runs on `caller`, within seconds whatever is down.
  void scrape(Scheduler& caller, Callback<std::string> done);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace bloomgrid::tools
