#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>

#include "common/net/address.h"

struct ssl_ctx_st;

namespace bloomgrid::net {

// Settings for TLS 1.2 or later, which any thread may use. Null stands for plaintext.
using Tls = std::shared_ptr<ssl_ctx_st>;

// PEM files: a certificate, followed by any intermediate ones, and its unencrypted key.
struct Identity {
  std::filesystem::path certificate;
  std::filesystem::path key;
};

// Both throw kInvalid, naming the file and the cause.
Tls server_tls(const Identity& identity);
// Trusts the certificates in `ca` alone, or the system's if it is empty.
Tls client_tls(const std::filesystem::path& ca, const Identity& identity = {});

// Of a server's own certificate.
bool certifies(const Tls& tls, const std::string& host);
bool expires_within(const Tls& tls, std::chrono::seconds time);

// The cause of this thread's latest failure in OpenSSL, which is then forgotten.
std::string take_tls_error();

// Whether all the addresses that `host` resolves to are loopback ones, and there is one. May block.
bool is_loopback(const std::string& host);

// How a client reaches a server, and proves itself there.
struct Credentials {
  std::string token;
  Tls tls;
  bool allow_plaintext = false;
};

// Throws kInvalid if the token would leave this machine in plaintext, and that is not allowed.
void check_private(const Credentials& credentials, const Address& server);

}  // namespace bloomgrid::net
