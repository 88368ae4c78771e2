#include "common/net/tls.h"

#include <bloomgrid/error.h>
#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "common/base/units.h"

namespace bloomgrid::net {
namespace {

void check_loaded(int status, std::string_view what, const std::filesystem::path& file) {
  if (status == 1) return;
  throw Error(ErrorCode::kInvalid, fmt::format("cannot use {} as {} in PEM form: {}",
                                               quote(file.native()), what, take_tls_error()));
}

Tls make_context(const SSL_METHOD* method) {
  ERR_clear_error();
  Tls tls(SSL_CTX_new(method), SSL_CTX_free);
  if (!tls) throw Error(ErrorCode::kInvalid, "cannot start OpenSSL: " + take_tls_error());
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(tls.get(), "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_ciphersuites(
      tls.get(), "TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256");
  // Connections last long, so none is resumed.
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(tls.get(), 0);
  SSL_CTX_set_session_cache_mode(tls.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_RELEASE_BUFFERS);
  // Or an encrypted key would have it ask the terminal for a passphrase.
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return -1; });
  return tls;
}

void load(const Tls& tls, const Identity& identity) {
  check_loaded(SSL_CTX_use_certificate_chain_file(tls.get(), identity.certificate.c_str()),
               "a certificate", identity.certificate);
  const std::string what = "the unencrypted key of " + quote(identity.certificate.native());
  check_loaded(SSL_CTX_use_PrivateKey_file(tls.get(), identity.key.c_str(), SSL_FILETYPE_PEM), what,
               identity.key);
  check_loaded(SSL_CTX_check_private_key(tls.get()), what, identity.key);
}

bool is_loopback(const sockaddr& address) {
  constexpr unsigned char kLoopbackNet = 127;
  if (address.sa_family == AF_INET) {
    return ntohl(reinterpret_cast<const sockaddr_in&>(address).sin_addr.s_addr) >> 24 ==
           kLoopbackNet;
  }
  const in6_addr& v6 = reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
  return IN6_IS_ADDR_LOOPBACK(&v6) || (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == kLoopbackNet);
}

}  // namespace

Tls server_tls(const Identity& identity) {
  Tls tls = make_context(TLS_server_method());
  load(tls, identity);
  return tls;
}

Tls client_tls(const std::filesystem::path& ca, const Identity& identity) {
  Tls tls = make_context(TLS_client_method());
  SSL_CTX_set_verify(tls.get(), SSL_VERIFY_PEER, nullptr);
  check_loaded(ca.empty() ? SSL_CTX_set_default_verify_paths(tls.get())
                          : SSL_CTX_load_verify_file(tls.get(), ca.c_str()),
               "a CA's certificate", ca);
  if (!identity.certificate.empty()) load(tls, identity);
  return tls;
}

bool certifies(const Tls& tls, const std::string& host) {
  X509* own = SSL_CTX_get0_certificate(tls.get());
  return X509_check_ip_asc(own, host.c_str(), 0) == 1 ||
         X509_check_host(own, host.data(), host.size(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT,
                         nullptr) == 1;
}

bool expires_within(const Tls& tls, std::chrono::seconds time) {
  std::time_t then = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() + time);
  return X509_cmp_time(X509_get0_notAfter(SSL_CTX_get0_certificate(tls.get())), &then) < 0;
}

std::string take_tls_error() {
  const unsigned long first = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(first)) return std::generic_category().message(ERR_GET_REASON(first));
  const char* reason = ERR_reason_error_string(first);
  return reason != nullptr ? reason : "OpenSSL gives no cause";
}

bool is_loopback(const std::string& host) {
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, nullptr, &found) != 0) return false;
  bool all = true;
  for (const addrinfo* it = found; it != nullptr; it = it->ai_next)
    all &= is_loopback(*it->ai_addr);
  freeaddrinfo(found);
  return all;
}

void check_private(const Credentials& credentials, const Address& server) {
  if (credentials.token.empty() || credentials.tls || credentials.allow_plaintext) return;
  if (is_loopback(server.host)) return;
  throw Error(ErrorCode::kInvalid,
              fmt::format("the token would go to {} in plaintext: use TLS (--tls-ca), or allow "
                          "that (--allow-plaintext)",
                          server.text()));
}

}  // namespace bloomgrid::net
