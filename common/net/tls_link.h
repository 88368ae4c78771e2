#pragma once

#include "common/net/loop.h"
#include "common/net/stream.h"
#include "common/net/tls.h"

// Connections that are handed over only once their TLS handshake is done. With a null Tls, they are
// plain ones.
namespace bloomgrid::net {

// Why a TLS port aborts a Cap'n Proto connection that comes in plaintext. None of its calls has
// run.
inline constexpr const char* kOnlyTls = "it takes only TLS (--tls-ca)";

// The server's certificate must name the address's host. Fails with kUnreachable and the cause.
void connect(Loop& loop, const Address& address, const Tls& tls,
             Callback<std::shared_ptr<Stream>> done);

// Puts TLS in front of `server`. A client that speaks plaintext is told so in its own protocol.
std::unique_ptr<Server> behind_tls(Scheduler& scheduler, const Tls& tls,
                                   std::unique_ptr<Server> server);

}  // namespace bloomgrid::net
