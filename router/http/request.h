#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/access.h"
#include "common/net/http_server.h"

// What a request's head says: where it is going, and who sends it.
namespace bloomgrid::router::http {

// Percent-decoded.
struct Target {
  std::vector<std::string> segments;
  std::vector<std::pair<std::string, std::string>> parameters;
};
// Throws kInvalid.
Target parse_target(std::string_view target);

// That of its bearer token. Where there are no tokens, throws kForbidden for a request that a web
// page from elsewhere may have made.
Role role_of(const net::HttpRequest& request, const Tokens& tokens);

// Its Content-Type in lower case, without parameters. Empty if it has none.
std::string media_type(const net::HttpRequest& request);

}  // namespace bloomgrid::router::http
