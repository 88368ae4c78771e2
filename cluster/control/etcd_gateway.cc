#include "cluster/control/etcd_gateway.h"

#include <boost/json/serialize.hpp>

#include "common/base/log.h"
#include "common/base/units.h"

namespace bloomgrid::cluster::etcd {
namespace {

constexpr auto kWarningInterval = std::chrono::minutes(1);

// gRPC's status codes.
constexpr int kInvalidArgument = 3;
constexpr int kPermissionDenied = 7;
constexpr int kResourceExhausted = 8;
constexpr int kUnauthenticated = 16;

Error refusal(const json::value& body) {
  const json::value& code = field(body, "code");
  const json::value& message = field(body, "message");
  const std::string_view cause = message.is_string() ? message.get_string().subview() : "";
  const std::string words = "it says " + quote(cause);
  if (cause.ends_with("user name is empty")) {
    return {ErrorCode::kInvalid, words + ": etcd's users and passwords are not supported"};
  }
  if (code == kResourceExhausted && cause.ends_with("database space exceeded")) {
    return {ErrorCode::kStorage, words + ": compact it, defragment it and disarm its alarm"};
  }
  const bool lasting =
      code == kInvalidArgument || code == kPermissionDenied || code == kUnauthenticated;
  return {lasting ? ErrorCode::kInvalid : ErrorCode::kUnavailable, words};
}

// What etcd leaves out reads as "absent", so only a reply with etcd's header is believed.
json::value unwrap(const net::HttpClient::Reply& reply) {
  if (reply.status == 404 && !reply.body.starts_with('{')) {
    throw Error(ErrorCode::kUnreachable, "it is not etcd 3.4 or later with its JSON gateway on");
  }
  json::value body = parse(reply.body);
  if (reply.status != 200) throw refusal(body);
  // Streaming methods wrap each message.
  if (const json::value& error = field(body, "error"); error.is_object()) throw refusal(error);
  if (field(body, "result").is_object()) body = json::value(std::move(body.at("result")));
  if (header_revision(body) == 0) throw Error(ErrorCode::kUnavailable, "its reply is not etcd's");
  return body;
}

}  // namespace

struct Gateway::Call {
  Method method;
  std::string body;
  Reader read;
  Callback<Ok> done;
  std::size_t tries = 0;
  std::string causes;
};

Gateway::Gateway(net::Loop& loop, const std::vector<net::Address>& endpoints, const net::Tls& tls)
    : loop_(loop) {
  for (const net::Address& endpoint : endpoints) endpoints_.emplace_back(loop, endpoint, tls);
}

void Gateway::start(Method method, const json::object& request, Reader read, Callback<Ok> done) {
  send(std::make_shared<Call>(
           Call{method, json::serialize(request), std::move(read), std::move(done)}),
       current_);
}

void Gateway::send(const std::shared_ptr<Call>& call, std::size_t endpoint) {
  const auto answered = [this, call, endpoint](const Result<net::HttpClient::Reply>& reply) {
    const Status status = attempt([&] {
      call->read(unwrap(*reply));
      return Ok{};
    });
    if (!status.ok()) return failed(call, endpoint, status.error());
    if (std::exchange(out_of_reach_, false)) {
      log::info("etcd at {} answers", endpoints_[endpoint].address().text());
    }
    call->done(status);
  };
  endpoints_[endpoint].post({call->method.path, call->body, kPatience}, answered);
}

void Gateway::failed(const std::shared_ptr<Call>& call, std::size_t endpoint, const Error& error) {
  call->causes += fmt::format("{}etcd at {}: {}", call->causes.empty() ? "" : "; ",
                              endpoints_[endpoint].address().text(), error.what());
  const bool endpoints_fault =
      error.code() == ErrorCode::kUnreachable || error.code() == ErrorCode::kUnavailable;
  if (!endpoints_fault) {
    // The election and the watch have no caller to tell, and without them nothing fails over.
    if (loop_.now() >= quiet_until_) {
      log::warn("a call has failed: {}", call->causes);
      quiet_until_ = loop_.now() + kWarningInterval;
    }
    return call->done(Error(error.code(), call->causes));
  }

  const std::size_t next = (endpoint + 1) % endpoints_.size();
  if (current_ == endpoint) current_ = next;
  const bool tried_all = ++call->tries == endpoints_.size();
  if (!tried_all && (call->method.repeatable || error.code() == ErrorCode::kUnreachable)) {
    return send(call, next);
  }
  if (tried_all && !std::exchange(out_of_reach_, true)) log::warn("waiting for {}", call->causes);
  call->done(Error(error.code(), call->causes));
}

}  // namespace bloomgrid::cluster::etcd
