#include "tools/server/host.h"

#include <csignal>

#include "common/base/log.h"
#include "common/net/tls_link.h"
#include "tools/server/machine.h"

namespace bloomgrid::tools {
namespace {

constexpr unsigned kMostThreads = 256;

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  return signals;
}

}  // namespace

Host::Host(const ListenOptions& options, Security security)
    : security_(std::move(security)),
      budget_(std::make_shared<net::Budget>(
          options.budget, [](const std::string& event) { log::warn("{}", event); })),
      monitor_(budget_) {
  const unsigned count = options.threads.value_or(std::min(usable_cores(), kMostThreads));
  if (count == 0 || count > kMostThreads) {
    throw Error(ErrorCode::kInvalid, fmt::format("--threads must be from 1 to {}", kMostThreads));
  }
  // Threads inherit the mask, so these signals wait until they are asked for.
  const sigset_t signals = stop_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  raise_descriptor_limit();

  while (loops_.size() < count) loops_.push_back(std::make_unique<Resident>());
}

void Host::serve_http(const net::Address& address) { http_.emplace(*this, address); }

Host::~Host() { stop(); }

net::Listener& Host::bind(const net::Address& address) {
  return keep(0, [&] { return std::make_unique<net::Listener>(loop(), address, budget_); });
}

net::Listener& Host::bind_internal() {
  net::Listener& listener = bind({"127.0.0.1", 0});
  internal_.insert(&listener);
  return listener;
}

void Host::serve(net::Listener& listener,
                 const std::function<std::unique_ptr<net::Server>(std::size_t)>& make) {
  const net::Tls tls = internal_.contains(&listener) ? nullptr : security_.listening;
  std::vector<net::Listener::Taker> takers;
  for (std::size_t index = 0; index < loops(); ++index) {
    const auto make_server = [&] { return net::behind_tls(loop(index), tls, make(index)); };
    takers.push_back({&loop(index), &keep(index, make_server)});
  }
  loop().run_and_wait([&] { listener.start(std::move(takers)); });
}

bool Host::wait_until(const std::function<bool()>& condition) {
  const sigset_t signals = stop_signals();
  for (long pause_nanos = 500'000; !signalled_ && !condition();) {
    const timespec pause{.tv_nsec = pause_nanos = std::min(pause_nanos * 5 / 4, 50'000'000L)};
    signalled_ = sigtimedwait(&signals, nullptr, &pause) > 0;
  }
  return !signalled_;
}

void Host::wait_for_signal() {
  const sigset_t signals = stop_signals();
  while (!signalled_) signalled_ = sigwaitinfo(&signals, nullptr) > 0;
  log::info("stopping");
}

// The home loop goes last, since the others pass requests to it.
void Host::stop() {
  ready_ = false;
  for (auto resident = loops_.rbegin(); resident != loops_.rend(); ++resident) {
    (*resident)->loop.stop([&objects = (*resident)->objects] {
      while (!objects.empty()) objects.pop_back();
    });
  }
}

}  // namespace bloomgrid::tools
