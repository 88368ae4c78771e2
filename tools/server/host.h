#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "common/base/access.h"
#include "common/base/wait.h"
#include "common/net/tcp.h"
#include "tools/monitor/monitor.h"
#include "tools/server/http_port.h"
#include "tools/server/security.h"
#include "tools/server/serve.h"

namespace bloomgrid::tools {

// A server process: its event loops, all that lives on them, its HTTP port and its signals. Make
// it before any other thread, and stop() it before destroying what its objects refer to.
class Host {
 public:
  Host(const ListenOptions& options, Security security);
  ~Host();

  [[nodiscard]] std::size_t loops() const { return loops_.size(); }
  // The first is the home loop, for what a process has only one of.
  [[nodiscard]] net::Loop& loop(std::size_t index = 0) { return loops_[index]->loop; }

  // Runs `make`, which returns a unique_ptr, on a loop, and keeps the object until stop().
  template <typename Make>
  auto& keep(std::size_t index, Make make) {
    typename decltype(make())::element_type* made = nullptr;
    loop(index).run_and_wait([&] {
      auto object = make();
      made = object.get();
      loops_[index]->objects.emplace_back(std::move(object));
    });
    return *made;
  }

  // Starts a call on the home loop and waits for its value.
  template <typename T, typename Start>
  T await(Start start) {
    return wait_for<T>([&](auto done) { loop().run_and_wait([&] { start(done); }); });
  }

  // Its connections speak TLS, if the process has a certificate.
  net::Listener& bind(const net::Address& address);
  // A free loopback port, in plaintext, on which the process calls itself.
  net::Listener& bind_internal();
  // Shares the listener's connections among the loops, each with the server that `make` gives it.
  void serve(net::Listener& listener,
             const std::function<std::unique_ptr<net::Server>(std::size_t loop)>& make);
  // Answers /readyz from here on, with 503 until set_ready().
  void serve_http(const net::Address& address);
  [[nodiscard]] HttpPort& http() { return *http_; }
  [[nodiscard]] Monitor& monitor() { return monitor_; }
  // Those that clients may show.
  [[nodiscard]] const Tokens& tokens() const { return security_.clients; }
  [[nodiscard]] const Security& security() const { return security_; }
  [[nodiscard]] bool ready() const { return ready_; }

  // Waits for `condition`. False if SIGTERM or SIGINT came first.
  bool wait_until(const std::function<bool()>& condition);
  void set_ready() { ready_ = true; }
  void wait_for_signal();
  void stop();

 private:
  struct Resident {
    net::Loop loop;
    std::vector<std::shared_ptr<void>> objects;
  };

  std::atomic<bool> ready_ = false;
  bool signalled_ = false;
  std::vector<std::unique_ptr<Resident>> loops_;
  const Security security_;
  std::set<const net::Listener*> internal_;
  std::shared_ptr<net::Budget> budget_;
  Monitor monitor_;
  std::optional<HttpPort> http_;
};

// Stops a host on the way out of a scope, before the variables declared ahead of it go.
class StopOnExit {
 public:
  explicit StopOnExit(Host& host) : host_(host) {}
  ~StopOnExit() { host_.stop(); }

 private:
  Host& host_;
};

}  // namespace bloomgrid::tools
