#pragma once

#include <bloomgrid/client_options.h>

#include "common/net/tls.h"

namespace bloomgrid::client {

// Throws kInvalid if the CA file cannot be used.
inline net::Credentials credentials_of(const ClientOptions& options) {
  const bool tls = options.tls || !options.tls_ca.empty();
  return {options.token, tls ? net::client_tls(options.tls_ca) : nullptr, options.allow_plaintext};
}

}  // namespace bloomgrid::client
