#include "router/http/http_door.h"

#include "common/base/gather.h"
#include "router/http/api.h"
#include "router/http/replies.h"
#include "router/http/whole_body.h"
#include "router/page/status_page.h"

namespace bloomgrid::router {
namespace {

using net::HttpResponse;

HttpResponse not_ready() { return http::error_reply({ErrorCode::kUnavailable, "not ready"}); }

// What holds no data, and so is open to all.
std::optional<HttpResponse> find_public(const HttpSite& site, std::string_view path) {
  if (path == "/healthz") return HttpResponse{.body = "alive\n"};
  if (path == "/readyz") return site.ready() ? HttpResponse{.body = "ready\n"} : not_ready();
  const auto file = site.router != nullptr ? find_page_file(path) : std::nullopt;
  if (!file) return std::nullopt;
  return HttpResponse{.content_type = std::string(file->content_type),
                      .body = std::string(file->bytes)};
}

net::HttpOutcome metrics(const HttpSite& site, const net::HttpRequest& request) {
  return http::with_whole_body(request, 0, [&site](const auto&, const http::Respond& respond) {
    site.scrape(or_fail<std::string>(respond, [respond](std::string text) {
      respond(HttpResponse{.content_type = "text/plain; version=0.0.4; charset=utf-8",
                           .body = std::move(text)});
    }));
  });
}

net::HttpOutcome serve(const HttpSite& site, const net::HttpRequest& request) {
  if (request.fault) return http::refusal(request.fault->status, request.fault->cause);
  const std::string path = request.target.substr(0, request.target.find('?'));
  const bool reads = request.method == "GET" || request.method == "HEAD";
  if (auto response = find_public(site, path)) {
    return reads ? std::move(*response) : http::wrong_method("GET, HEAD");
  }
  const Role role = http::role_of(request, site.tokens);
  if (const auto denial = check_role(role, Role::kRead)) throw Error(*denial);
  const http::Target target = http::parse_target(request.target);
  if (path == "/metrics") {
    if (!target.parameters.empty()) throw http::unknown_parameter(target.parameters[0].first);
    return reads ? metrics(site, request) : http::wrong_method("GET, HEAD");
  }
  if (site.router == nullptr && !site.ready()) return not_ready();
  if (site.router == nullptr || !path.starts_with("/v1/")) throw http::no_such_path();
  return http::serve_api(*site.router, request, target, role);
}

}  // namespace

std::unique_ptr<net::Server> serve_http(Scheduler& scheduler, const HttpSite& site) {
  const auto handler = [&site](const net::HttpRequest& request) -> net::HttpOutcome {
    try {
      return serve(site, request);
    } catch (const Error& error) {
      return http::error_reply(error);
    }
  };
  return net::serve_http(scheduler, handler, [](const Error& why) {
    return net::closing_bytes(http::error_reply(why));
  });
}

}  // namespace bloomgrid::router
