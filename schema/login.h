#pragma once

#include "common/base/access.h"
#include "common/net/rpc_client.h"

// Both ends of login.capnp.
namespace bloomgrid::wire {

// Hands each caller `make(its token's role)`, which is called once for each role. `tokens` must
// outlive it.
capnp::Capability::Client login_service(const Tokens& tokens,
                                        std::function<capnp::Capability::Client(Role)> make);

// A client that logs in on each connection. Throws as net::check_private does.
std::unique_ptr<net::RpcClient> connect(net::Loop& loop, const net::Address& address,
                                        Duration patience, const net::Credentials& credentials);

}  // namespace bloomgrid::wire
