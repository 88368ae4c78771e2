#include "schema/login.h"

#include <map>

#include "schema/convert.h"
#include "schema/login.capnp.h"

namespace bloomgrid::wire {
namespace {

class LoginService final : public Login::Server {
 public:
  LoginService(const Tokens& tokens, std::function<capnp::Capability::Client(Role)> make)
      : tokens_(tokens), make_(std::move(make)) {}

  kj::Promise<void> login(LoginContext context) override {
    const auto token = context.getParams().getToken().asChars();
    const Role role = std::max(tokens_.anonymous(), tokens_.role_of({token.begin(), token.size()}));
    auto results = context.getResults(capnp::MessageSize{32, 1});
    if (role == Role::kNone) {
      const char* cause = token.size() == 0 ? "a token is required" : "the token is not accepted";
      write(results.initError(), bloomgrid::Error(ErrorCode::kUnauthenticated, cause));
    } else {
      if (!services_.contains(role)) services_.emplace(role, make_(role));
      results.setService(services_.at(role));
    }
    return kj::READY_NOW;
  }

 private:
  const Tokens& tokens_;
  const std::function<capnp::Capability::Client(Role)> make_;
  std::map<Role, capnp::Capability::Client> services_;
};

}  // namespace

capnp::Capability::Client login_service(const Tokens& tokens,
                                        std::function<capnp::Capability::Client(Role)> make) {
  return kj::heap<LoginService>(tokens, std::move(make));
}

std::unique_ptr<net::RpcClient> connect(net::Loop& loop, const net::Address& address,
                                        Duration patience, const net::Credentials& credentials) {
  net::check_private(credentials, address);
  const auto log_in = [token = credentials.token](capnp::Capability::Client bootstrap) {
    auto request = bootstrap.castAs<Login>().loginRequest();
    request.setToken(pack(token));
    auto reply = request.send();
    return net::RpcClient::Entry{reply.getService(), reply.then([](auto&& results) -> Status {
                                   if (results.hasError()) return read(results.getError());
                                   return Ok{};
                                 })};
  };
  return std::make_unique<net::RpcClient>(loop, address, patience, credentials.tls, log_in);
}

}  // namespace bloomgrid::wire
