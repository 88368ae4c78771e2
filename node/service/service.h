#pragma once

#include "node/service/agent.h"

namespace bloomgrid::node {

// A node as one event loop sees it. Keys are served on that loop; whatever concerns the node's
// roles is passed to its agent's.
class Service final : public cluster::NodeLinks {
 public:
  Service(Core& core, Agent& agent, Scheduler& scheduler, cluster::NodeLinks& peers)
      : core_(core), agent_(agent), scheduler_(scheduler), peers_(peers) {}

  void send(const cluster::Registration& node, cluster::NodeRequest request,
            Callback<cluster::NodeReply> done) override;

 private:
  template <typename Request>
  void serve(Request request, Callback<typename Request::Reply> done);

  Core& core_;
  Agent& agent_;
  Scheduler& scheduler_;
  cluster::NodeLinks& peers_;
};

}  // namespace bloomgrid::node
