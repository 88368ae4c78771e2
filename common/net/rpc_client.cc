#include "common/net/rpc_client.h"

#include <capnp/rpc-twoparty.h>
#include <fmt/core.h>

#include <map>

#include "common/net/kj_stream.h"
#include "common/net/tls_link.h"

namespace bloomgrid::net {
namespace {

constexpr std::size_t kMostQueuedBytes = std::size_t{128} << 20;

struct Connection final : kj::TaskSet::ErrorHandler {
  explicit Connection(Loop& loop) : stream(loop, KjStream::Side::kClient) {
    capnp::MallocMessageBuilder message(4);
    auto vat = message.getRoot<capnp::rpc::twoparty::VatId>();
    vat.setSide(capnp::rpc::twoparty::Side::SERVER);
    server = system.bootstrap(vat);
  }

  // Every task catches its own failures.
  void taskFailed(kj::Exception&& exception) override {
    kj::throwFatalException(kj::mv(exception));
  }

  KjStream stream;
  capnp::TwoPartyVatNetwork network{stream, capnp::rpc::twoparty::Side::CLIENT};
  capnp::RpcSystem<capnp::rpc::twoparty::VatId> system = capnp::makeRpcClient(network);
  capnp::Capability::Client server = nullptr;
  // A failure is reported only after the login's outcome, which may be its cause.
  kj::ForkedPromise<void> logged_in = nullptr;
  kj::TaskSet tasks{*this};
  bool established = false;
};

}  // namespace

// Whatever KJ reports is posted before it is acted on, so that a callback may destroy the
// connection, or this client, without being inside it.
struct RpcClient::State : std::enable_shared_from_this<State> {
  State(Loop& on, Address to, Duration wait, Tls secure, LogIn enter)
      : loop(on),
        address(std::move(to)),
        patience(wait),
        tls(std::move(secure)),
        log_in(std::move(enter)) {}

  // Runs `action` with this state, unless the present connection is gone by then.
  template <typename Action>
  auto while_connected(Action action) {
    return [self = weak_from_this(), made = connections_made, action](auto&&... args) {
      const auto state = self.lock();
      if (state && state->connection && state->connections_made == made) action(*state, args...);
    };
  }

  void dial() {
    connection = std::make_shared<Connection>(loop);
    ++connections_made;
    connect(loop, address, tls,
            while_connected([](State& state, Result<std::shared_ptr<Stream>>& stream) {
              if (!stream.ok()) return state.fail_all(stream.error());
              state.connection->established = true;
              state.connection->stream.attach(std::move(*stream));
            }));
    Entry entry = log_in(kj::mv(connection->server));
    connection->server = kj::mv(entry.service);
    auto judged = [this](const Status& verdict) {
      if (verdict.ok()) return;
      fail_all_soon(
          Error(verdict.error().code(),
                fmt::format("cannot log in to {}: {}", address.text(), verdict.error().what())));
    };
    auto broken = [this](kj::Exception&& failure) {
      if (!failure.getDescription().endsWith(kOnlyTls)) {
        return fail_all_soon(lost(failure.getDescription().cStr()));
      }
      fail_all_soon(Error(ErrorCode::kUnreachable,
                          fmt::format("cannot connect to {}: {}", address.text(), kOnlyTls)));
    };
    connection->logged_in = entry.verdict.then(kj::mv(judged), kj::mv(broken)).fork();
    connection->tasks.add(connection->logged_in.addBranch()
                              .then([this] { return connection->network.onDisconnect(); })
                              .then([this] { fail_all_soon(lost("it was closed")); }));
  }

  void fail_all_soon(const Error& error) {
    loop.post(while_connected([error](State& state) { state.fail_all(error); }));
  }

  void fail_after_login(std::uint64_t call, const Error& error) {
    connection->tasks.add(
        connection->logged_in.addBranch().then([this, call, error] { finish_soon(call, error); }));
  }

  void finish_soon(std::uint64_t call, const Status& status) {
    loop.post(while_connected([call, status](State& state) {
      state.last_progress = state.loop.now();
      state.waiting.extract(call).mapped()(status);
    }));
  }

  void watch() {
    if (watching || waiting.empty()) return;
    watching = true;
    loop.after(last_progress + patience - loop.now(), [self = weak_from_this()] {
      const auto state = self.lock();
      if (!state) return;
      state->watching = false;
      if (state->silence() >= state->patience) state->disconnect("it does not answer");
      state->watch();
    });
  }

  [[nodiscard]] Duration silence() const {
    return waiting.empty() ? Duration::zero() : loop.now() - last_progress;
  }

  [[nodiscard]] Error lost(std::string_view reason) const {
    return {connection->established ? ErrorCode::kUnavailable : ErrorCode::kUnreachable,
            fmt::format("lost the connection to {}: {}", address.text(), reason)};
  }

  [[nodiscard]] Error explain(const kj::Exception& failure) const {
    const char* const cause = failure.getDescription().cStr();
    if (failure.getType() != kj::Exception::Type::UNIMPLEMENTED) return lost(cause);
    return {ErrorCode::kUnreachable,
            fmt::format("{} is another kind of server, or an older release: {}", address.text(),
                        cause)};
  }

  void disconnect(std::string_view reason) {
    if (connection) fail_all(lost(reason));
  }

  void fail_all(const Error& error) {
    connection.reset();
    for (auto& [call, done] : std::exchange(waiting, {})) fail_soon(std::move(done), error);
  }

  void fail_soon(Callback<Ok> done, const Error& error) {
    loop.post([self = weak_from_this(), done = std::move(done), error] {
      if (!self.expired()) done(error);
    });
  }

  Loop& loop;
  const Address address;
  const Duration patience;
  const Tls tls;
  const LogIn log_in;
  std::shared_ptr<Connection> connection;
  std::uint64_t connections_made = 0;
  std::map<std::uint64_t, Callback<Ok>> waiting;
  std::uint64_t calls_made = 0;
  Instant last_progress;
  bool watching = false;
};

RpcClient::RpcClient(Loop& loop, Address address, Duration patience, Tls tls, LogIn log_in)
    : state_(std::make_shared<State>(loop, std::move(address), patience, std::move(tls),
                                     std::move(log_in))) {}

RpcClient::~RpcClient() = default;

void RpcClient::start(const Sender& send, Callback<Ok> done) {
  State& state = *state_;
  if (!state.connection) state.dial();
  Connection& connection = *state.connection;
  if (connection.network.getCurrentQueueSize() > kMostQueuedBytes) {
    const std::string cause = "too many calls are waiting for " + state.address.text();
    return state.fail_soon(std::move(done), Error(ErrorCode::kOverloaded, cause));
  }

  const std::uint64_t call = ++state.calls_made;
  if (state.waiting.empty()) state.last_progress = state.loop.now();
  state.waiting.emplace(call, std::move(done));
  state.watch();
  connection.tasks.add(send(connection.server)
                           .then([&state, call] { state.finish_soon(call, Ok{}); },
                                 [&state, call](kj::Exception&& failure) {
                                   state.fail_after_login(call, state.explain(failure));
                                 }));
}

}  // namespace bloomgrid::net
