#include "tests/support/test_etcd.h"

namespace bloomgrid::test {

TestEtcd::TestEtcd(std::size_t members) : client_ports_(members), peer_ports_(members) {
  const auto name = [](std::size_t index) { return "member-" + std::to_string(index); };
  const auto peer = [&](std::size_t index) { return "http://" + peer_ports_[index].address(); };
  std::string everyone;
  for (std::size_t index = 0; index < members; ++index) {
    everyone += (index == 0 ? "" : ",") + name(index) + "=" + peer(index);
  }
  for (std::size_t index = 0; index < members; ++index) {
    members_.emplace_back(
        std::vector<std::string>{
            "etcd", "--name=" + name(index), "--data-dir=" + data(index).string(),
            "--listen-client-urls=" + url(index), "--advertise-client-urls=" + url(index),
            "--listen-peer-urls=" + peer(index), "--initial-advertise-peer-urls=" + peer(index),
            "--initial-cluster=" + everyone},
        "ready to serve client requests");
  }
}

void TestEtcd::start() {
  for (Daemon& member : members_) member.launch();
  for (Daemon& member : members_) member.await_ready();
}

std::string TestEtcd::url(std::size_t index) const {
  return "http://" + client_ports_[index].address();
}

std::filesystem::path TestEtcd::data(std::size_t index) const {
  return scratch_.path() / std::to_string(index);
}

std::string TestEtcd::urls() const {
  std::string list = url();
  for (std::size_t index = 1; index < members_.size(); ++index) list += "," + url(index);
  return list;
}

}  // namespace bloomgrid::test
