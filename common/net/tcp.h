#pragma once

#include <memory>

#include "common/net/address.h"
#include "common/net/budget.h"
#include "common/net/loop.h"
#include "common/net/stream.h"

namespace bloomgrid::net {

// Fails with kUnreachable and the cause.
void connect(Loop& loop, const Address& address, Callback<std::shared_ptr<Stream>> done);

// A bound port. Connections queue on it until start().
class Listener {
 public:
  // A loop that takes a share of the connections.
  struct Taker {
    Loop* loop = nullptr;
    Server* server = nullptr;
  };

  // Port 0 takes a free one. With no budget, it has a default one to itself. Throws kInvalid if the
  // address cannot be bound.
  Listener(Loop& loop, const Address& address, std::shared_ptr<Budget> budget = nullptr);
  ~Listener();

  [[nodiscard]] const Address& address() const;
  // On the listener's loop. Deals connections to the takers in turn.
  void start(std::vector<Taker> takers);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace bloomgrid::net
