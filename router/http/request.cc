#include "router/http/request.h"

#include <bloomgrid/limits.h>

#include <boost/url/authority_view.hpp>
#include <boost/url/grammar/ci_string.hpp>
#include <boost/url/parse.hpp>

namespace bloomgrid::router::http {
namespace {

namespace urls = boost::urls;

bool same_but_for_case(boost::core::string_view one, boost::core::string_view other) {
  return urls::grammar::ci_is_equal(one, other);
}

// Any other name may be a stranger's, pointed at this machine. Other addresses that reach it, such
// as 0.0.0.0, are sent no Sec-Fetch-Site.
bool is_loopback(std::string_view host) {
  const auto authority = urls::parse_authority(host);
  if (!authority) return false;
  switch (authority->host_type()) {
    case urls::host_type::ipv4:
      return authority->host_ipv4_address().is_loopback();
    case urls::host_type::ipv6:
      return authority->host_ipv6_address().is_loopback();
    default:
      return same_but_for_case(authority->encoded_host(), "localhost");
  }
}

// Browsers always send Host, and let no page choose any of these three.
void refuse_foreign_pages(const net::HttpRequest& request) {
  const auto refuse = [](const char* what) {
    throw Error(ErrorCode::kForbidden, std::string("a server with no tokens refuses ") + what);
  };
  const std::string host(request.header("host").value_or("localhost"));
  if (!is_loopback(host)) refuse("any Host but localhost or a loopback address");
  const auto origin = request.header("origin");
  const auto site = request.header("sec-fetch-site");
  if ((origin && origin != "http://" + host && origin != "https://" + host) ||
      (site && site != "same-origin" && site != "none")) {
    refuse("requests from other origins");
  }
}

}  // namespace

Target parse_target(std::string_view target) {
  const auto url = urls::parse_origin_form(target);
  if (!url) {
    throw Error(ErrorCode::kInvalid, "the path is malformed: percent-encode names and keys");
  }
  Target parsed;
  for (std::string segment : url->segments()) parsed.segments.push_back(std::move(segment));
  for (const urls::param& it : url->params()) parsed.parameters.emplace_back(it.key, it.value);
  return parsed;
}

Role role_of(const net::HttpRequest& request, const Tokens& tokens) {
  if (tokens.empty()) {
    refuse_foreign_pages(request);
    return tokens.anonymous();
  }
  constexpr std::string_view kScheme = "Bearer ";
  std::string_view token = request.header("authorization").value_or("");
  if (!same_but_for_case(token.substr(0, kScheme.size()), kScheme)) return Role::kNone;
  token.remove_prefix(std::min(token.find_first_not_of(' ', kScheme.size()), token.size()));
  return token.size() > limits::kTokenBytes ? Role::kNone : tokens.role_of(token);
}

std::string media_type(const net::HttpRequest& request) {
  const std::string_view value = request.header("content-type").value_or("");
  std::string type(value.substr(0, value.find_first_of("; \t")));
  for (char& c : type) c = urls::grammar::to_lower(c);
  return type;
}

}  // namespace bloomgrid::router::http
