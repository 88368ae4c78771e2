#include "tools/monitor/monitor.h"

#include "cluster/model/node_protocol.h"

namespace bloomgrid::tools {

Monitor::Monitor(std::shared_ptr<net::Budget> /*budget*/) {}
void Monitor::watch(router::Router& /*router*/) {}
void Monitor::watch(node::Core& /*core*/, node::Storage& /*storage*/) {}
std::unique_ptr<cluster::NodeLinks> Monitor::metered(Scheduler& /*loop*/,
                                                     std::unique_ptr<cluster::NodeLinks> service) {
  return service;
}
void Monitor::scrape(Scheduler& caller, Callback<std::string> done) {
  caller.deliver_here(std::move(done))(std::string());
}

}  // namespace bloomgrid::tools
