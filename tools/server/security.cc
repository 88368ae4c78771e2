#include "tools/server/security.h"

#include <cstdlib>

#include "common/base/log.h"
#include "common/base/token_file.h"
#include "common/base/units.h"

namespace bloomgrid::tools {
namespace {

constexpr auto kExpiryNotice = std::chrono::days(30);

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::kInvalid, cause); }

// A variable that is set but empty is refused: a slip in a script must not open the server.
std::vector<std::string> load_tokens(const std::optional<std::filesystem::path>& file,
                                     const char* variable) {
  if (file) return read_tokens(*file);
  const char* text = std::getenv(variable);
  return text != nullptr ? parse_tokens(text, variable) : std::vector<std::string>();
}

void add_client_tokens(Tokens& clients, Role role, const std::vector<std::string>& tokens) {
  for (const std::string& token : tokens) {
    if (const Role known = clients.role_of(token); known != Role::kNone && known != role) {
      refuse("one token is given for two roles");
    }
    clients.add(role, token);
  }
}

Tokens load_read_tokens(const SecurityOptions& options) {
  Tokens clients;
  add_client_tokens(clients, Role::kRead, load_tokens(options.read_tokens, "BLOOMGRID_READ_TOKEN"));
  return clients;
}

void check_pair(const net::Identity& identity, std::string_view prefix) {
  if (identity.certificate.empty() == identity.key.empty()) return;
  refuse(fmt::format("{0}-cert and {0}-key go together", prefix));
}

void require_off_loopback(const ListenOptions& listen, bool given, std::string_view needed) {
  if (given || net::is_loopback(listen.bind)) return;
  refuse(fmt::format("--bind {} is not a loopback address, so it needs {}", quote(listen.bind),
                     needed));
}

net::Tls load_listening_tls(const ListenOptions& listen) {
  const net::Identity& identity = listen.security.identity;
  check_pair(identity, "--tls");
  if (identity.certificate.empty()) {
    require_off_loopback(listen, listen.security.allow_plaintext,
                         "--tls-cert and --tls-key, or else --allow-plaintext");
    return nullptr;
  }
  net::Tls tls = net::server_tls(identity);
  if (net::expires_within(tls, kExpiryNotice)) {
    log::warn("the certificate {} {}", quote(identity.certificate.native()),
              net::expires_within(tls, {}) ? "has expired" : "expires within 30 days");
  }
  return tls;
}

Security secure_doors(const ListenOptions& listen) {
  const SecurityOptions& options = listen.security;
  Tokens clients = load_read_tokens(options);
  add_client_tokens(clients, Role::kWrite,
                    load_tokens(options.write_tokens, "BLOOMGRID_WRITE_TOKEN"));
  add_client_tokens(clients, Role::kAdmin,
                    load_tokens(options.admin_tokens, "BLOOMGRID_ADMIN_TOKEN"));
  require_off_loopback(listen, !clients.empty(),
                       "a token: give --admin-token-file or BLOOMGRID_ADMIN_TOKEN");
  return {.clients = std::move(clients), .listening = load_listening_tls(listen)};
}

// All of `tokens` are accepted and the first is shown, so that they can be replaced with no pause.
void set_cluster_tokens(Security& security, const std::vector<std::string>& tokens) {
  for (const std::string& token : tokens) {
    if (security.clients.role_of(token) != Role::kNone) {
      refuse("the cluster's token must differ from every client's");
    }
    security.cluster.add(Role::kAdmin, token);
  }
  if (!tokens.empty()) security.to_nodes.token = tokens.front();
}

void join_cluster(Security& security, const SecurityOptions& options) {
  set_cluster_tokens(security, load_tokens(options.cluster_tokens, "BLOOMGRID_CLUSTER_TOKEN"));
  if (!options.ca.empty()) security.to_nodes.tls = net::client_tls(options.ca);
  security.to_nodes.allow_plaintext = options.allow_plaintext;
}

}  // namespace

Security secure_serve(const ListenOptions& listen) {
  Security security = secure_doors(listen);
  set_cluster_tokens(security, {random_token()});
  return security;
}

Security secure_router(const ListenOptions& listen) {
  Security security = secure_doors(listen);
  join_cluster(security, listen.security);
  return security;
}

Security secure_node(const ListenOptions& listen, const std::string& host) {
  Security security{.clients = load_read_tokens(listen.security)};
  join_cluster(security, listen.security);
  require_off_loopback(listen, !security.cluster.empty(),
                       "the cluster's token: give --cluster-token-file or BLOOMGRID_CLUSTER_TOKEN");
  // With no tokens at all, its HTTP port would be open to all.
  if (!security.cluster.empty()) security.clients.add(Role::kRead, random_token());

  security.listening = load_listening_tls(listen);
  if ((security.listening == nullptr) != (security.to_nodes.tls == nullptr)) {
    refuse("a node takes --tls-cert and --tls-ca together, since nodes call each other");
  }
  if (security.listening && !net::certifies(security.listening, host)) {
    refuse(fmt::format("the certificate {} does not name {}, at which others reach this node",
                       quote(listen.security.identity.certificate.native()), quote(host)));
  }
  return security;
}

net::Tls secure_etcd(const cluster::EtcdUrls& etcd, const SecurityOptions& options) {
  check_pair(options.etcd_identity, "--etcd");
  if (etcd.https) {
    return net::client_tls(options.etcd_ca.empty() ? options.ca : options.etcd_ca,
                           options.etcd_identity);
  }
  if (!options.etcd_ca.empty() || !options.etcd_identity.key.empty()) {
    refuse("--etcd-ca and --etcd-cert need https:// in --etcd");
  }
  // Whoever can forge etcd's replies can send this process to nodes of their own.
  for (const net::Address& member : etcd.members) {
    if (options.allow_plaintext || net::is_loopback(member.host)) continue;
    refuse(
        fmt::format("etcd at {} is not on a loopback address, so it needs https://, or else "
                    "--allow-plaintext",
                    member.text()));
  }
  return nullptr;
}

}  // namespace bloomgrid::tools
