#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bloomgrid {

struct ClientOptions {
  // Routers, as HOST:PORT. They are tried in turn.
  std::vector<std::string> servers = {"127.0.0.1:7400"};
  // For each call, its retries included.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  // For routers that ask for one. Its role decides what this client may do.
  std::string token;
  // Whether to use TLS. A router's certificate must name its host as `servers` gives it.
  bool tls = false;
  // A PEM file of the only CAs to trust, in place of the system's. Giving it turns TLS on.
  std::string tls_ca;
  // Lets the token leave this machine without TLS.
  bool allow_plaintext = false;
};

// A 64-bit hash function of your own. The filter records its name, and refuses programs that give
// another or none. It must give the same value for a key for ever, on every machine and thread.
struct CustomHash {
  std::string name;
  std::function<std::uint64_t(std::string_view key)> function;
};

struct FilterOptions {
  // In an outage, lookups answer "maybe" in place of failing. Adds still fail, and so do lookups in
  // a filter that does not exist.
  bool fail_open = false;
  std::optional<CustomHash> custom_hash;
};

}  // namespace bloomgrid
