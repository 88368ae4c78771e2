#include "tests/support/test_server.h"

#include <csignal>
#include <cstdio>

namespace bloomgrid::test {

std::string bloomgrid_binary() { return BLOOMGRID_BINARY; }

TestServer::TestServer(std::vector<std::string> flags) : flags_(std::move(flags)) { restart(); }

void TestServer::kill() {
  process_->signal(SIGKILL);
  process_->wait();
}

Outcome TestServer::stop() {
  process_->signal(SIGTERM);
  return process_->wait();
}

void TestServer::restart() {
  std::vector<std::string> argv = {bloomgrid_binary(),
                                   "serve",
                                   "--data=" + data().string(),
                                   "--rpc-port=" + std::to_string(rpc_port_),
                                   "--resp-port=" + std::to_string(resp_port_),
                                   "--http-port=" + std::to_string(http_port_)};
  argv.insert(argv.end(), flags_.begin(), flags_.end());
  process_.reset();
  process_ = std::make_unique<Process>(argv);
  process_->wait_until([this] {
    const std::string log = process_->err();
    const std::size_t ready = log.find("ready: rpc ");
    return ready != std::string::npos && log.find('\n', ready) != std::string::npos &&
           std::sscanf(&log[ready], "ready: rpc %*[^:]:%hu, resp %*[^:]:%hu, http %*[^:]:%hu",
                       &rpc_port_, &resp_port_, &http_port_) == 3;
  });
}

std::string TestServer::address() const { return "127.0.0.1:" + std::to_string(rpc_port_); }

}  // namespace bloomgrid::test
