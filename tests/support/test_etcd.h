#pragma once

#include <deque>

#include "tests/support/daemon.h"
#include "tests/support/reserved_port.h"
#include "tests/support/scratch_dir.h"

namespace bloomgrid::test {

// A real etcd cluster on a scratch folder and free loopback ports. It is not started on
// construction.
class TestEtcd {
 public:
  explicit TestEtcd(std::size_t members = 1);

  // Every member, waiting until they serve.
  void start();
  [[nodiscard]] Daemon& member(std::size_t index = 0) { return members_[index]; }
  [[nodiscard]] std::string url(std::size_t index = 0) const;
  [[nodiscard]] std::filesystem::path data(std::size_t index = 0) const;
  // Every member's, as --etcd takes them.
  [[nodiscard]] std::string urls() const;

 private:
  ScratchDir scratch_;
  std::vector<ReservedPort> client_ports_;
  std::vector<ReservedPort> peer_ports_;
  std::deque<Daemon> members_;
};

}  // namespace bloomgrid::test
