#include "tests/cluster/counting_relay.h"

#include <array>
#include <atomic>
#include <list>

#include "common/net/tcp.h"

namespace bloomgrid::test {
namespace {

struct Meter {
  std::atomic<std::uint64_t> reply_bytes = 0;
  std::atomic<std::uint64_t> bytes = 0;
  std::atomic<std::uint64_t> hold_at_bytes = 0;
  std::vector<std::function<void()>> held;

  [[nodiscard]] bool holding() const { return bytes >= hold_at_bytes; }
};

// Side 0 is the client, and side 1 the server.
struct Link {
  void pump(std::size_t side) {
    if (!ends[side]) return;
    if (meter.holding()) return meter.held.push_back([this, side] { pump(side); });
    ends[side]->read_some(buffers[side], [this, side](std::size_t size) {
      if (size == 0) return close();
      meter.bytes += size;
      if (side == 1) meter.reply_bytes += size;
      ends[1 - side]->write({buffers[side].data(), size},
                            [this, side](bool written) { written ? pump(side) : close(); });
    });
  }
  void close() { ends = {}; }

  Meter& meter;
  std::array<std::shared_ptr<net::Stream>, 2> ends;
  std::array<std::array<char, 1 << 16>, 2> buffers{};
};

}  // namespace

struct CountingRelay::State final : net::Server {
  void accept(std::shared_ptr<net::Stream> client) override {
    net::connect(loop, server, [this, client](Result<std::shared_ptr<net::Stream>> upstream) {
      if (!upstream.ok()) return;
      Link& link = links.emplace_back(Link{meter, {client, *upstream}});
      link.pump(0);
      link.pump(1);
    });
  }

  net::Address server;
  Meter meter;
  net::Loop loop;
  std::unique_ptr<net::Listener> listener;
  std::list<Link> links;
};

CountingRelay::CountingRelay(const std::string& server, std::uint64_t hold_at_bytes)
    : state_(std::make_unique<State>()) {
  state_->meter.hold_at_bytes = hold_at_bytes;
  state_->server = net::Address::parse(server);
  state_->loop.run_and_wait([&state = *state_] {
    state.listener = std::make_unique<net::Listener>(state.loop, net::Address{"127.0.0.1", 0});
    state.listener->start({{&state.loop, &state}});
  });
}

CountingRelay::~CountingRelay() {
  state_->loop.stop([this] {
    state_->listener.reset();
    state_->links.clear();
  });
}

std::string CountingRelay::address() const { return state_->listener->address().text(); }

std::uint64_t CountingRelay::reply_bytes() const { return state_->meter.reply_bytes; }

bool CountingRelay::holding() const { return state_->meter.holding(); }

void CountingRelay::release() {
  state_->loop.run_and_wait([&meter = state_->meter] {
    meter.hold_at_bytes = UINT64_MAX;
    for (const auto& go_on : std::exchange(meter.held, {})) go_on();
  });
}

}  // namespace bloomgrid::test
