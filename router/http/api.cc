#include "router/http/api.h"

#include <bloomgrid/limits.h>
#include <fmt/ranges.h>

#include "common/base/gather.h"
#include "common/base/numbers.h"
#include "common/json/json.h"
#include "router/http/fields.h"
#include "router/http/key_calls.h"
#include "router/http/replies.h"

namespace bloomgrid::router::http {
namespace {

constexpr std::size_t kSmallBodyBytes = std::size_t{16} << 10;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::kInvalid, cause); }

Callback<FilterInfo> replying_info(const Respond& respond, unsigned status) {
  return or_fail<FilterInfo>(respond, [=](const FilterInfo& info) {
    respond(json_reply(json_line(info_json(info)), status));
  });
}

Callback<Ok> replying_nothing(const Respond& respond) {
  return or_fail<Ok>(respond, [=](Ok) { respond(net::HttpResponse{.status = 204}); });
}

void list(const Call& call, const std::string& /*body*/, const Respond& respond) {
  call.router.inspector.list(call.deadline(),
                             or_fail<std::vector<FilterInfo>>(respond, [=](const auto& filters) {
                               respond(json_reply(list_json_line(filters)));
                             }));
}

void create(const Call& call, const std::string& body, const Respond& respond) {
  const Fields fields(body, {"capacity", "error_rate", "layout", "expansion", "partitions", "bits",
                             "hashes", "hash", "hash_name", "seed", "window_millis"});
  FilterSpec spec;
  fields.number("capacity", spec.capacity);
  fields.number("error_rate", spec.error_rate);
  fields.choice("layout", kLayoutNames, spec.layout);
  fields.number("expansion", spec.expansion);
  fields.number("partitions", spec.partitions);
  fields.number("bits", spec.bits);
  fields.number("hashes", spec.hashes);
  fields.number("window_millis", spec.window_millis);
  if (spec.bits != 0 && ((fields.has("layout") && spec.layout != Layout::kClassic) ||
                         (fields.has("expansion") && spec.expansion != 0))) {
    refuse("bits makes a classic filter that never grows");
  }
  HashSpec hash;
  fields.choice("hash", kHashNames, hash.function);
  if (fields.has("hash_name")) hash.name = fields.text("hash_name");
  if (fields.has("seed")) hash.seed = parse_count(fields.text("seed"));
  const auto describe = [=](const BindingPtr&) {
    call.router.inspector.describe(call.name, StatsDepth::kCounters, call.deadline(),
                                   replying_info(respond, 201));
  };
  call.router.names.create(call.name, {}, spec, call.deadline(),
                           or_fail<BindingPtr>(respond, describe), hash);
}

void describe(const Call& call, const std::string& /*body*/, const Respond& respond) {
  const auto depth = call.option("estimates", true) ? StatsDepth::kBits : StatsDepth::kCounters;
  call.router.inspector.describe(call.name, depth, call.deadline(), replying_info(respond, 200));
}

// Runs `change(id, done)` on the filter that has the name now.
template <typename Change>
void change_filter(const Call& call, const Respond& respond, Change change) {
  call.router.names.find_fresh(call.name, call.deadline(),
                               or_fail<BindingPtr>(respond, [=](const BindingPtr& filter) {
                                 change(filter->id, replying_nothing(respond));
                               }));
}

template <auto kHow>
void retire(const Call& call, const std::string& /*body*/, const Respond& respond) {
  change_filter(call, respond, [call](FilterId id, Callback<Ok> done) {
    (call.router.names.*kHow)(call.name, id, call.deadline(), std::move(done));
  });
}

void rename_filter(const Call& call, const std::string& body, const Respond& respond) {
  const Fields fields(body, {"to", "to_hex", "replace"});
  const std::string to = fields.name("to");
  const bool replace = fields.is_set("replace");
  change_filter(call, respond, [=](FilterId id, Callback<Ok> done) {
    call.router.names.rename({call.name, id, to, replace}, call.deadline(), std::move(done));
  });
}

void merge(const Call& call, const std::string& body, const Respond& respond) {
  const Fields fields(body, {"sources", "sources_hex", "replace"});
  const Destination to{call.name, fields.is_set("replace")};
  if (const auto denial = check_role(call.role, to.replace ? Role::kAdmin : Role::kWrite))
    throw Error(*denial);
  call.router.unions.merge({}, fields.names("sources"), to, Call::kPatience,
                           replying_nothing(respond));
}

void overlap(const Call& call, const std::string& /*body*/, const Respond& respond) {
  call.router.unions.overlap(call.name, call.key, Call::kPatience,
                             or_fail<Overlap>(respond, [=](const Overlap& keys) {
                               respond(json_reply(json_line(overlap_json(keys))));
                             }));
}

void set_lifetime(const Call& call, cluster::Lifetime lifetime, const Respond& respond) {
  change_filter(call, respond, [=](FilterId id, Callback<Ok> done) {
    call.router.names.expire(call.name, id, lifetime, call.deadline(), std::move(done));
  });
}

void expire(const Call& call, const std::string& body, const Respond& respond) {
  std::int64_t millis = 0;
  Fields(body, {"expires_in_millis"}).number("expires_in_millis", millis);
  if (millis <= 0) refuse("expires_in_millis must be given, and be at least 1");
  set_lifetime(call, std::chrono::milliseconds(millis), respond);
}

void persist(const Call& call, const std::string& /*body*/, const Respond& respond) {
  set_lifetime(call, std::nullopt, respond);
}

void cluster_status(const Call& call, const std::string& /*body*/, const Respond& respond) {
  call.router.members.status(call.router.directory.map(),
                             or_fail<ClusterStatus>(respond, [=](const ClusterStatus& status) {
                               respond(json_reply(json_line(status_json(status))));
                             }));
}

template <Operation kOperation>
void one_key(const Call& call, const std::string& /*body*/, const Respond& respond) {
  answer_key(call, kOperation, respond);
}

template <Operation kOperation>
void batch(const Call& call, std::string body, const Respond& respond) {
  answer_batch(call, kOperation, std::move(body), respond);
}

template <Operation kOperation>
net::HttpOutcome lines(Call call, const net::HttpRequest& request) {
  return stream_lines(std::move(call), kOperation, request);
}

template <auto kWork, std::size_t kMostBodyBytes = 0>
net::HttpOutcome whole(Call call, const net::HttpRequest& request) {
  return with_whole_body(request, kMostBodyBytes,
                         [call = std::move(call)](std::string&& body, const Respond& respond) {
                           kWork(call, std::move(body), respond);
                         });
}

struct Route {
  std::string_view method;
  std::string_view path;  // below /v1; the first * is a name, the second a key
  Role role;
  net::HttpOutcome (*serve)(Call, const net::HttpRequest&);
  std::array<std::string_view, 2> options{};
};

constexpr Operation kAdd = Operation::kAdd;
constexpr Operation kLookup = Operation::kLookup;
constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/cluster", Role::kRead, whole<cluster_status>},
    {"GET", "/filters", Role::kRead, whole<list>},
    {"GET", "/filters/*", Role::kRead, whole<describe>, {"estimates"}},
    {"PUT", "/filters/*", Role::kWrite, whole<create, kSmallBodyBytes>},
    {"DELETE", "/filters/*", Role::kAdmin, whole<retire<&Names::drop>>},
    {"POST", "/filters/*/clear", Role::kAdmin, whole<retire<&Names::clear>>},
    {"POST", "/filters/*/rename", Role::kAdmin, whole<rename_filter, kSmallBodyBytes>},
    {"POST", "/filters/*/merge", Role::kWrite, whole<merge, kSmallBodyBytes>},
    {"GET", "/filters/*/overlap/*", Role::kRead, whole<overlap>},
    {"PUT", "/filters/*/expiry", Role::kAdmin, whole<expire, kSmallBodyBytes>},
    {"DELETE", "/filters/*/expiry", Role::kAdmin, whole<persist>},
    {"GET", "/filters/*/keys/*", Role::kRead, whole<one_key<kLookup>>},
    {"PUT", "/filters/*/keys/*", Role::kWrite, whole<one_key<kAdd>>},
    {"POST", "/filters/*/check", Role::kRead, whole<batch<kLookup>, limits::kRequestBytes>},
    {"POST", "/filters/*/add", Role::kWrite, whole<batch<kAdd>, limits::kRequestBytes>},
    {"POST", "/filters/*/check-lines", Role::kRead, lines<kLookup>, {"answers", "raw"}},
    {"POST", "/filters/*/add-lines", Role::kWrite, lines<kAdd>, {"answers", "raw"}},
});

net::HttpOutcome follow(const Route& route, Call call, const net::HttpRequest& request,
                        const Target& target) {
  for (const auto& [name, value] : target.parameters) {
    if (name.empty() || std::ranges::count(route.options, name) == 0) {
      throw unknown_parameter(name);
    }
    if ((value != "true" && value != "false") ||
        !call.options.emplace(name, value == "true").second) {
      refuse(fmt::format("the parameter {} takes true or false, once", name));
    }
  }
  if (request.header("content-encoding").value_or("identity") != "identity") {
    return refusal(415, "a body may not be compressed");
  }
  return route.serve(std::move(call), request);
}

}  // namespace

net::HttpOutcome serve_api(Router& router, const net::HttpRequest& request, const Target& target,
                           Role role) {
  // Below /v1, words and the user's bytes take turns. A word may hold no slash of its own.
  Call call{router, role};
  std::string path;
  for (std::size_t i = 1; i < target.segments.size(); ++i) {
    const std::string& segment = target.segments[i];
    if (i % 2 == 0) (i == 2 ? call.name : call.key) = segment;
    path += i % 2 == 0 ? "/*" : '/' + segment;
    if (i % 2 == 1 && segment.find('/') != std::string::npos) throw no_such_path();
  }
  const std::string_view method = request.method == "HEAD" ? "GET" : request.method.c_str();
  std::vector<std::string_view> allowed;
  for (const Route& route : kRoutes) {
    if (route.path != path) continue;
    if (route.method == method) {
      if (const auto denial = check_role(role, route.role)) throw Error(*denial);
      return follow(route, std::move(call), request, target);
    }
    allowed.push_back(route.method == "GET" ? "GET, HEAD" : route.method);
  }
  if (allowed.empty()) throw no_such_path();
  return wrong_method(fmt::to_string(fmt::join(allowed, ", ")));
}

}  // namespace bloomgrid::router::http
