#include "router/http/api.h"

#include <bloomgrid/limits.h>
#include <fmt/format.h>

#include <boost/json/parse.hpp>

#include "common/base/gather.h"
#include "common/base/numbers.h"
#include "common/base/units.h"
#include "common/json/json.h"
#include "router/http/batch.h"
#include "router/http/key_calls.h"
#include "router/http/replies.h"

namespace bloomgrid::router::http {
namespace {

constexpr std::size_t kSmallBodyBytes = std::size_t{16} << 10;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorCode::kInvalid, cause); }

// The fields of a small JSON body. Each call throws kInvalid for a value of the wrong kind.
class Fields {
 public:
  Fields(std::string_view body, std::initializer_list<std::string_view> known) {
    boost::json::error_code failure;
    boost::json::parse_options options;
    options.max_depth = limits::kNesting;
    const boost::json::value json = boost::json::parse(body, failure, {}, options);
    if (failure) refuse("the body is not JSON: " + failure.message());
    if (!json.is_object()) refuse("the body must be a JSON object");
    object_ = json.get_object();
    for (const auto& field : object_) {
      if (std::ranges::count(known, std::string_view(field.key())) > 0) continue;
      refuse(fmt::format("unknown field {}; there are {}", quote(field.key()),
                         fmt::join(known, ", ")));
    }
  }

  [[nodiscard]] bool has(std::string_view field) const { return object_.contains(field); }

  // These leave `value` as it is if the field is absent.
  template <typename Number>
  void number(std::string_view field, Number& value) const {
    if (!has(field)) return;
    boost::json::error_code failure;
    value = object_.at(field).to_number<Number>(failure);
    if (!failure) return;
    refuse(std::integral<Number> ? fmt::format("{} must be a whole number from 0 to {}", field,
                                               std::numeric_limits<Number>::max())
                                 : fmt::format("{} must be a number", field));
  }

  template <typename Enum>
  void choice(std::string_view field, std::span<const std::string_view> names, Enum& value) const {
    if (!has(field)) return;
    const auto found = std::ranges::find(names, text(field));
    if (found == names.end()) {
      refuse(fmt::format("{} must be one of {}", field, fmt::join(names, ", ")));
    }
    value = static_cast<Enum>(found - names.begin());
  }

  [[nodiscard]] std::string text(std::string_view field) const {
    if (!has(field) || !object_.at(field).is_string()) {
      refuse(fmt::format("{} must be a string", field));
    }
    return std::string(object_.at(field).get_string());
  }

  [[nodiscard]] bool is_set(std::string_view field) const {
    if (!has(field)) return false;
    if (!object_.at(field).is_bool()) refuse(fmt::format("{} must be true or false", field));
    return object_.at(field).get_bool();
  }

 private:
  boost::json::object object_;
};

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
                             "hashes", "hash", "hash_name", "seed"});
  FilterSpec spec;
  fields.number("capacity", spec.capacity);
  fields.number("error_rate", spec.error_rate);
  fields.choice("layout", kLayoutNames, spec.layout);
  fields.number("expansion", spec.expansion);
  fields.number("partitions", spec.partitions);
  fields.number("bits", spec.bits);
  fields.number("hashes", spec.hashes);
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
  if (fields.has("to") == fields.has("to_hex")) refuse("give one of to and to_hex");
  const std::string to = fields.has("to") ? fields.text("to") : from_hex(fields.text("to_hex"));
  const bool replace = fields.is_set("replace");
  change_filter(call, respond, [=](FilterId id, Callback<Ok> done) {
    call.router.names.rename({call.name, id, to, replace}, call.deadline(), std::move(done));
  });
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
  Call call{router};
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
