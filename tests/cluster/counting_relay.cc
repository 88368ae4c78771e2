#include "tests/cluster/counting_relay.h"

#include <array>
#include <atomic>
#include <list>

#include "common/net/tcp.h"

namespace bloomgrid::test {
namespace {

// Side 0 is the client, and side 1 the server.
struct Link {
  void pump(std::size_t side) {
    ends[side]->read_some(buffers[side], [this, side](std::size_t size) {
      if (size == 0) return close();
      if (side == 1) reply_bytes += size;
      ends[1 - side]->write({buffers[side].data(), size},
                            [this, side](bool written) { written ? pump(side) : close(); });
    });
  }
  void close() { ends = {}; }

  std::atomic<std::uint64_t>& reply_bytes;
  std::array<std::shared_ptr<net::Stream>, 2> ends;
  std::array<std::array<char, 1 << 16>, 2> buffers{};
};

}  // namespace

struct CountingRelay::State final : net::Server {
  void accept(std::shared_ptr<net::Stream> client) override {
    net::connect(loop, server, [this, client](Result<std::shared_ptr<net::Stream>> upstream) {
      if (!upstream.ok()) return;
      Link& link = links.emplace_back(Link{reply_bytes, {client, *upstream}});
      link.pump(0);
      link.pump(1);
    });
  }

  net::Address server;
  std::atomic<std::uint64_t> reply_bytes = 0;
  net::Loop loop;
  std::unique_ptr<net::Listener> listener;
  std::list<Link> links;
};

CountingRelay::CountingRelay(const std::string& server) : state_(std::make_unique<State>()) {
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

std::uint64_t CountingRelay::reply_bytes() const { return state_->reply_bytes; }

}  // namespace bloomgrid::test
