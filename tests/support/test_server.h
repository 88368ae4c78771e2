#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "tests/support/process.h"
#include "tests/support/scratch_dir.h"

namespace bloomgrid::test {

// The path of this build's `bloomgrid`.
std::string bloomgrid_binary();

// `bloomgrid serve` on a scratch folder and free loopback ports. It is ready once constructed.
class TestServer {
 public:
  // `flags` are added to the command, as in {"--nodes", "3"}.
  explicit TestServer(std::vector<std::string> flags = {});

  // SIGKILL, and waits until it is gone.
  void kill();
  // SIGTERM, and waits for its exit.
  Outcome stop();
  // On the same folder and ports, killing it first if it still runs.
  void restart();

  [[nodiscard]] std::uint16_t rpc_port() const { return rpc_port_; }
  [[nodiscard]] std::uint16_t resp_port() const { return resp_port_; }
  [[nodiscard]] std::uint16_t http_port() const { return http_port_; }
  // HOST:RPC_PORT, for --server and ClientOptions::servers.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::filesystem::path data() const { return scratch_.path() / "data"; }
  // Of the latest start. Its err() is the log.
  [[nodiscard]] Process& process() { return *process_; }

 private:
  ScratchDir scratch_;
  std::vector<std::string> flags_;
  std::uint16_t rpc_port_ = 0;
  std::uint16_t resp_port_ = 0;
  std::uint16_t http_port_ = 0;
  std::unique_ptr<Process> process_;
};

}  // namespace bloomgrid::test
